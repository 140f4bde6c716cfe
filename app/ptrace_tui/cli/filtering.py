"""From the options that choose rows to one filter."""

from collections.abc import Collection, Iterable

from ptrace_tui.cli.paths import spellings
from ptrace_tui.cli.settings import RowChoice
from ptrace_tui.errors import UsageError
from ptrace_tui.protocol import Recording
from ptrace_tui.query.filter import Filter, FilterError, conjoin, parse_filter, quote
from ptrace_tui.syscalls.qualifiers import parse_signals, parse_statuses
from ptrace_tui.syscalls.selection import CLASSES, CallSet, NameSet, parse_call_set
from ptrace_tui.syscalls.table import names_in_class

_STATUSES = {
    "successful": "errno == 0",
    "failed": "errno > 0",
    "unfinished": "not errno >= 0 and not blocked >= 0",
    "detached": "blocked >= 0",
}


def _among(field: str, literals: Iterable[str]) -> str:
    values = sorted(set(literals))
    return f"{field} == {values[0]}" if len(values) == 1 else f"{field} in ({', '.join(values)})"


def _paths(choice: RowChoice) -> str:
    names = spellings(choice.paths, are_here=choice.paths_are_here)
    return _among("file", map(quote, names)) if names else ""


def _statuses(text: str) -> str:
    chosen = parse_statuses(text or "all")
    wanted = [condition for name, condition in _STATUSES.items() if name in chosen]
    others = "not type in (syscall, io_uring)"
    return "" if len(wanted) == len(_STATUSES) else " or ".join([*wanted, others])


def _signals(text: str) -> str:
    chosen = parse_signals(text or "all")
    if not chosen.names:
        return "" if chosen.inverted else "type != signal"
    return f"{'not ' * chosen.inverted}{_among('name', chosen.names)} or type != signal"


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
        f"time >= {recording.delay_ns}ns or type == process" if recording.delay_ns else "",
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
    chosen = conjoin(choice.filter, _paths(choice))
    if chosen and choice.of_calls_only:
        chosen = f"({chosen}) or type != syscall"
    narrowed = _statuses(choice.statuses), _signals(choice.signals)
    return _parse_option(conjoin(chosen, *narrowed, recorded), None)
