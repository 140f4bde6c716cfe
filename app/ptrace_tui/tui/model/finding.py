"""Looking for one row: by a search, by a time, or as the origin of a descriptor."""

import datetime
import re
from collections.abc import Iterator

import numpy as np

from ptrace_tui.decode.descriptors import descriptors_at
from ptrace_tui.format.catches import Mark
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.tls import DESCRIPTOR_ARG
from ptrace_tui.query.fields import on_calls
from ptrace_tui.query.filter import Filter, FilterError, parse_filter, quote
from ptrace_tui.query.nodes import All, AnyOf, Node, OnColumns, OnEntries
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.view import View, as_typed, parse_for
from ptrace_tui.units import parse_duration

_CLOCK_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d*)?))?")
_MAKE_PAIRS = ("pipe", "pipe2", "socketpair")


def search_filter(session: Session, text: str) -> Filter:
    """A search is a condition if it reads as one, and otherwise text to look for."""
    if text.upper() in NUMBERS:
        return parse_for(session, f"errno == {text} or {quote(text)}")
    try:
        is_condition = re.search(r"[=<>~%\"]| contains ", text)
        return parse_for(session, as_typed(text) if is_condition else quote(text))
    except FilterError:
        return parse_for(session, quote(text))


def _hits(
    view: View, wanted: Filter, start: int, stop: int, back: bool, check: Check
) -> Iterator[int]:
    stop = min(stop, view.selection.scanned)
    for first, mask in wanted.scan(view.session, start, stop, view.effort(check), backwards=back):
        if mask.any():
            rows = np.flatnonzero(mask & view.selection.mask(first, first + len(mask))) + first
            yield from map(int, rows[::-1] if back else rows)


def search(view: View, wanted: Filter, origin: int, back: bool, check: Check) -> int | None:
    """The next listed row that matches, going round at the end."""
    end = view.session.stop
    if view.slowest is not None:
        listed = np.array(view.slowest.rows(0, len(view.slowest)), np.int64)
        matches = np.zeros(len(listed), np.bool_)
        for first, mask in wanted.scan(view.session, 0, end, view.effort(check)):
            inside = (listed >= first) & (listed < first + len(mask))
            matches[inside] = mask[listed[inside] - first]
        turn = -view.slowest.place_of(origin) - (not back)
        rows = np.roll(listed, turn)[np.roll(matches, turn)]
        return int(rows[-1 if back else 0]) if len(rows) else None
    spans = [(0, origin), (origin, end)] if back else [(origin + 1, end), (0, origin + 1)]
    return next((row for span in spans for row in _hits(view, wanted, *span, back, check)), None)


def parse_time(session: Session, text: str) -> int:
    """`1.5s` since the start, or `14:02:11.5` by the wall clock. Raises ValueError."""
    match = _CLOCK_TIME.fullmatch(text)
    if not match:
        return parse_duration(text)
    if (wall_ns := session.header.clock_ns) is None:
        raise ValueError("this log has no times of day")
    began = datetime.datetime.fromtimestamp(wall_ns // 10**9)
    moment = began.replace(hour=int(match[1]), minute=int(match[2]), second=0)
    ns = int(moment.timestamp()) * 10**9 + round(float(match[3] or 0) * 1e9)
    ns -= wall_ns
    return ns + 86400 * 10**9 if ns < 0 and ns + 86400 * 10**9 <= session.last_ns else ns


def row_at_time(view: View, ns: int, check: Check) -> int | None:
    """The first listed row that began at this time or later."""
    later = parse_filter(f"time >= {ns}ns")
    return next(_hits(view, later, 0, view.session.stop, False, check), None)


def row_of_mark(session: Session, mark: Mark, effort: Effort) -> int | None:
    """The row that fired, or else the first that began afterwards."""
    own = f"trigger == true and time == {mark.began_ns}ns and tid == {mark.tid}"
    for text in (own, f"time >= {mark.time_ns}ns"):
        for row in parse_filter(text).matching(session, 0, session.stop, effort):
            return row.number
    return None


def descriptor_of(session: Session, row: Row) -> int | None:
    """The descriptor that the call was given."""
    syscall = row.call.syscall
    arg = DESCRIPTOR_ARG if row.call.kind is Kind.TLS else syscall.fd_arg if syscall else None
    if arg is None:
        return None
    number = row.raw.args[arg] & 0xFFFFFFFF
    return number if number < 1 << 31 else None


def _lineage(session: Session, row: Row) -> dict[ProcessKey, int]:
    """The row's process and its ancestors, each with the time up to which it counts."""
    found: dict[ProcessKey, int] = {}
    process, until = session.processes.get(process_key(row.thread)), 2**63 - 1
    while process and process.key not in found:
        found[process.key] = until
        until = min(until, process.started_ns or 0)
        process = session.processes.get(process.parent) if process.parent else None
    return found


def _making_or_closing(fd: int) -> Node:
    opens = on_calls(lambda call: bool(call.syscall and call.syscall.returns_fd))
    closes = on_calls(lambda call: call.name == "close")
    either = [
        All([opens, OnColumns(lambda columns: columns.result == fd)]),
        All([closes, parse_filter(f"fd == {fd}").root]),
        on_calls(lambda call: call.name in _MAKE_PAIRS),
    ]
    return All([parse_filter("errno == 0").root, AnyOf(either)])


def origin_of(session: Session, row: Row, effort: Effort, start: int = 0) -> Row | None:
    """The call that made the row's descriptor, if that is among the rows from `start` on."""
    fd = descriptor_of(session, row)
    if fd is None:
        return None
    stop = session.stop if row.unfinished else row.number
    lineage = _lineage(session, row)
    family = OnEntries("thread", lambda threads: [process_key(t) in lineage for t in threads])
    wanted = Filter(f"fd == {fd}", All([family, _making_or_closing(fd)]))
    for earlier in wanted.matching(session, start, stop, effort, backwards=True):
        if earlier.ts_ns >= lineage[process_key(earlier.thread)]:
            continue
        if earlier.call.name in _MAKE_PAIRS:
            made = descriptors_at(session, earlier, earlier.roles.made)
            if not (end := next((d for d in made if d.number == fd), None)):
                continue
            name = end.name
        elif earlier.call.name == "close":
            return None
        else:
            name = earlier.file
        # A socket's name changes as it connects; any other change means another descriptor.
        fixed = b"/", b"pipe:"
        differs = name != row.file and (name.startswith(fixed) or row.file.startswith(fixed))
        return None if differs and name else earlier
    return None
