"""From the options that choose rows to one filter."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable

from ptrace_tui.cli.settings import RowChoice
from ptrace_tui.errors import UsageError
from ptrace_tui.protocol import Recording
from ptrace_tui.query.filter import Filter, FilterError, conjoin, parse_filter, quote
from ptrace_tui.syscalls.selection import CLASSES, CallSet, NameSet, parse_call_set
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


def _paths(choice: RowChoice) -> str:
    """A descriptor is named with its links resolved, and a path argument as it was written. A
    socket's own name is as it was bound, which may be relative or abstract."""
    names = []
    for path in choice.paths:
        if not path:
            raise UsageError("-P: the path is empty; give a file's name")
        if re.match(r"\w+:\[", path):  # pipe:[7], TCP:[...]
            names.append(path)
        else:
            names += path, _whole(path)
            if choice.paths_are_here:
                with contextlib.suppress(OSError):  # a link has just gone, or is closed to us
                    names.append(os.path.realpath(path))
    return _among("file", map(quote, names)) if names else ""


def _calls(calls: NameSet) -> str:
    classes = (f"%{name}" for name, one in CLASSES.items() if names_in_class(one) == calls.names)
    text = next(classes, None) or _among("name", calls.names) if calls.names else ""
    return f"not {text}" if calls.inverted and text else text


def _of_type(type: str, chosen: NameSet, recording: Recording) -> str:
    if recording.no_syscalls or not chosen:
        return f"type != {type}"
    least = recording.min_duration_ns
    wanted = conjoin(
        _calls(chosen),
        "failed" if recording.only_failures else "",
        f"dur >= {least}ns" if least else "",
    )
    return wanted and f"{wanted} or type != {type}"


def _of_tracepoints(chosen: CallSet) -> str:
    def among(globs: Iterable[str]) -> str:
        return " or ".join(f"name ~ {quote(glob)}" for glob in globs)

    if not chosen.tracepoints and not chosen.inverted:
        return "type != tracepoint"
    left_out = among(chosen.tracepoints_left_out)
    wanted = conjoin(among(chosen.tracepoints), left_out and f"not ({left_out})")
    return wanted and f"{wanted} or type != tracepoint"


def _as_if_recorded(recording: Recording) -> str:
    least, chosen = recording.min_duration_ns, parse_call_set(recording.calls)
    return conjoin(
        _of_type("syscall", chosen, recording),
        _of_type("io_uring", chosen.operations, recording),
        _of_tracepoints(chosen),
        f"not (type in (probe, fault, tls) and dur < {least}ns)" if least else "",
    )


def _parse_option(text: str, probes: Collection[str] | None) -> Filter:
    try:
        return parse_filter(text, probes)
    except FilterError as error:
        raise UsageError(f"--filter: {error.pointing_at(text)}") from None


def filter_of(choice: RowChoice, probes: Collection[str] | None = None) -> Filter:
    """Raises UsageError, with the mistake pointed at. `probes` is as for `parse_filter`."""
    _parse_option(choice.filter, probes if choice.may_name_probes else ())
    recorded = _as_if_recorded(choice.as_if) if choice.as_if else ""
    return _parse_option(conjoin(choice.filter, _paths(choice), recorded), None)
