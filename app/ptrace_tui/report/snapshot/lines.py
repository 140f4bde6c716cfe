"""A snapshot as text."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from ptrace_tui.analysis.snapshot.picture import Picture
from ptrace_tui.analysis.snapshot.standings import UNKNOWN_STATE, Standing
from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.snapshot import FoundProcess, TaskState
from ptrace_tui.report.writer import Look
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.code.outline import Elision
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.units import counted

_NAMES_ON_A_LINE = 6
_DEEPEST_INDENT = 16
_COMMAND_WIDTH = 200
_STATES: dict[str, str] = {
    TaskState.UNINTERRUPTIBLE: "in uninterruptible sleep",
    TaskState.TRACED: "stopped by a debugger",
    TaskState.ZOMBIE: "exited",
    UNKNOWN_STATE: "in an unknown state",
}
_GAP: Spans = []


def _words(state: str) -> str:
    return _STATES.get(state, state)


def _heading(session: Session, picture: Picture) -> Spans:
    header, moment = session.header, time.localtime(picture.wall_ns // 10**9)
    what = "The end of the trace" if picture.of_a_trace else "Snapshot"
    what += f" of {printable(header.target)}"
    when = f" on {printable(header.host)}, {time.strftime('%Y-%m-%d %H:%M:%S', moment)}"
    return [("strong", what), ("muted", when)]


def _totals(picture: Picture) -> Spans:
    if not picture.standings:
        return [("plain", "No thread was left.")]
    states = Counter(one.state for one in picture.standings).most_common()
    threads = counted(len(picture.standings), "thread")
    processes = counted(len(picture.processes), "process", "processes")
    parts = ", ".join(f"{count:,} {_words(state)}" for state, count in states)
    return [("plain", f"{threads} in {processes}: {parts}")]


def _family(processes: dict[int, FoundProcess]) -> Iterator[Spans]:
    """Each below its parent. A session from elsewhere may have a cycle of those."""
    children = defaultdict(list)
    for process in processes.values():
        children[process.parent].append(process)
    eldest_last = sorted(processes.values(), key=lambda p: (p.parent not in processes, -p.pid))
    to_show, shown = [(process, 1) for process in eldest_last], set()
    while to_show:
        process, depth = to_show.pop()
        if process.pid not in shown:
            shown.add(process.pid)
            indent, command = "  " * min(depth, _DEEPEST_INDENT), printable(process.command)
            cut = command[:_COMMAND_WIDTH] + ("..." if command[_COMMAND_WIDTH:] else "")
            yield [("process", f"{indent}{process.pid}"), ("plain", f" {cut}")]
            to_show += [(child, depth + 1) for child in reversed(children[process.pid])]


def _hangs(picture: Picture) -> Iterator[Spans]:
    for deadlock in picture.deadlocks:
        yield from (_GAP, [("error", f"Deadlock of {counted(len(deadlock.tids), 'thread')}")])
        yield from ([("plain", f"  {sentence}")] for sentence in deadlock.sentences)
    for standstill in picture.standstills:
        yield from (_GAP, [("error", "Standstill")], [("plain", f"  {standstill.text}")])


def _frame_line(name: str, place: str) -> Spans:
    return [("muted", "      at "), ("plain", name), ("muted", f" ({place})")]


class _GroupLines:
    def __init__(self, session: Session, look: Look, *, several_processes: bool) -> None:
        self._session, self._look = session, look
        self._several_processes = several_processes

    def _call(self, row: Row) -> tuple[Span, ...]:
        return tuple(decode(self._session, row).head(self._look.full_constants))

    def _name(self, one: Standing) -> str:
        thread = one.thread
        name, facts = task_name(thread.comm, thread.tid), []
        if self._several_processes and thread.pid != thread.tid:
            facts.append(f"pid {thread.pid}")
        if one.cpu_percent:
            facts.append(f"{one.cpu_percent}% CPU")
        return f"{name} ({', '.join(facts)})" if facts else name

    def _members(self, group: list[Standing]) -> Iterator[Spans]:
        """Those with the same arguments and the same wait share their lines."""
        alike = defaultdict(list)
        for one in group:
            call = self._call(one.call) if one.call else ()
            operations = tuple(map(self._call, one.operations))
            alike[call, one.waiting, one.deadlocked, one.remark, operations].append(self._name(one))
        for (call, waiting, deadlocked, remark, operations), names in alike.items():
            while len(names) > _NAMES_ON_A_LINE:
                yield [("process", f"  {', '.join(names[:_NAMES_ON_A_LINE])},")]
                del names[:_NAMES_ON_A_LINE]
            yield [("process", f"  {', '.join(names)}"), ("plain", " " if call else ""), *call]
            if waiting:
                yield [("bad" if deadlocked else "plain", f"    {waiting}")]
            yield from ([("plain", "    in flight: "), *operation] for operation in operations)
            if remark:
                yield [("comment", f"    {remark}")]

    def _stack(self, one: Standing) -> Iterator[Spans]:
        for name in one.kernel:
            yield _frame_line(printable(name), "kernel")
        for frame in one.stack.outline(self._look.all_frames):
            if isinstance(frame, Elision):
                yield [("comment", f"      {frame.text}")]
            else:
                yield _frame_line(frame.name + (" [inlined]" if frame.inlined else ""), frame.place)
        if one.stack.remark:
            yield [("comment", f"      [{one.stack.remark}]")]

    def of(self, group: list[Standing]) -> Iterator[Spans]:
        first = group[0]
        title = f"{counted(len(group), 'thread')} {_words(first.state)}"
        if first.call:
            title += f"{',' if first.state in _STATES else ''} in {first.call.call.name}"
        elif first.stack.frames and first.state != TaskState.RUNNING:
            title += ", outside any call"
        yield [("strong", title)]
        yield from self._members(group)
        yield from self._stack(first)


def snapshot_lines(session: Session, picture: Picture, look: Look) -> Iterator[Spans]:
    yield from (_heading(session, picture), _totals(picture))
    yield from _family(picture.processes)
    yield from _hangs(picture)
    lines = _GroupLines(session, look, several_processes=len(picture.processes) > 1)
    for group in picture.groups:
        yield _GAP
        yield from lines.of(group)
