"""From options to one filter."""

import contextlib
import os
import re
from argparse import Namespace
from collections.abc import Collection, Iterable

from ptrace_tui.errors import UsageError
from ptrace_tui.query.filter import Filter, FilterError, conjoin, parse_filter, quote
from ptrace_tui.syscalls.selection import CLASSES, parse_call_set
from ptrace_tui.syscalls.table import names_in_class


def _among(field: str, literals: Iterable[str]) -> str:
    values = sorted(set(literals))
    return f"{field} == {values[0]}" if len(values) == 1 else f"{field} in ({', '.join(values)})"


def _whole(path: str) -> str:
    try:
        return os.path.abspath(path)
    except FileNotFoundError:
        why = "the working directory has been removed; give the whole path"
        raise UsageError(f"-P {path}: {why}") from None


def _paths(options: Namespace) -> str:
    """A descriptor is named with its links resolved, and a path argument as it was written. A
    socket's own name is as it was bound, which may be relative or abstract."""
    names = []
    for path in options.paths or ():
        if not path:
            raise UsageError("-P: the path is empty; give a file's name")
        if re.match(r"\w+:\[", path):  # pipe:[7], TCP:[...]
            names.append(path)
        else:
            names += path, _whole(path)
            if not options.input and not options.remote:
                with contextlib.suppress(OSError):  # a link has just gone, or is closed to us
                    names.append(os.path.realpath(path))
    return _among("file", map(quote, names)) if names else ""


def _calls(sets: list[str]) -> str:
    calls = parse_call_set(sets)
    if not calls.names:
        return "" if calls.inverted else "type != syscall"
    classes = (f"%{name}" for name, one in CLASSES.items() if names_in_class(one) == calls.names)
    text = next(classes, None) or _among("name", calls.names)
    return f"not {text}" if calls.inverted else text


def _as_if_recorded(options: Namespace) -> str:
    """Recording options leave out syscalls, and --duration also quick returns from probes."""
    probes = f"not (type == probe and dur < {options.duration}ns)" if options.duration else ""
    if options.no_syscalls:
        return conjoin("type != syscall", probes)
    syscalls = conjoin(
        _calls(options.calls or []),
        "failed" if options.failure else "",
        f"dur >= {options.duration}ns" if options.duration else "",
    )
    return conjoin(syscalls and f"{syscalls} or type != syscall", probes)


def _parse_option(text: str, probes: Collection[str] | None) -> Filter:
    try:
        return parse_filter(text, probes)
    except FilterError as error:
        raise UsageError(f"--filter: {error.pointing_at(text)}") from None


def filter_text(options: Namespace) -> str:
    """--filter and -P; with -i, also -e, --failure, --duration and --no-syscalls."""
    _parse_option(options.filter or "", None)
    recorded = _as_if_recorded(options) if options.input else ""
    return conjoin(options.filter or "", _paths(options), recorded)


def filter_of(options: Namespace, probes: Collection[str] | None) -> Filter:
    """Raises UsageError, with the mistake pointed at. `probes` is as for `parse_filter`."""
    _parse_option(options.filter or "", probes)
    return _parse_option(filter_text(options), None)
