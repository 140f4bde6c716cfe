"""From the calls and notices of a log, in its order, to rows."""

import os

from ptrace_tui.format.columns import UNKNOWN, EventFlag
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.paths import absolute
from ptrace_tui.format.payload import parse_fields, string_list
from ptrace_tui.format.records import Resumed
from ptrace_tui.logs import notices
from ptrace_tui.logs.calls import EXECS, FORKS, OF_TASKS, LoggedCall
from ptrace_tui.logs.clock import LogClock
from ptrace_tui.logs.descriptors import LogNames
from ptrace_tui.logs.effects import Effects
from ptrace_tui.logs.family import Family
from ptrace_tui.logs.rows import ROW, WHEN, RowBuffer
from ptrace_tui.logs.stacks import LoggedStacks
from ptrace_tui.logs.tasks import Begun, LoggedTask, ThreadRecords
from ptrace_tui.syscalls.plan import Part

_SYSCALL, _LOGGED, _FORGED = int(Kind.SYSCALL), int(EventFlag.LOGGED), int(EventFlag.FORGED)
_BLOCKED = EventFlag.LOGGED | EventFlag.UNFINISHED | EventFlag.NO_RESULT
_PR_SET_NAME = 15
_pack, _when = ROW.pack, WHEN.pack


class Story:
    def __init__(self, clock: LogClock) -> None:
        self.clock = clock
        self.names, self.threads, self.stacks = LogNames(), ThreadRecords(), LoggedStacks()
        self.effects = Effects(self.names)
        self.family = Family(self.names.unknown, self._on_fork)
        self.rows = RowBuffer()
        self.resumed: list[Resumed] = []
        self.command: list[str] = []  # if the log begins with its exec
        self._find = self.effects.find
        self._taken = 0  # rows
        self._stack_due: int | None = None  # the row that frames would be of

    def call(
        self, task: LoggedTask, call: LoggedCall, dur_ns: int, begun: Begun | None = None
    ) -> None:
        if task.begun:
            self.abandon(task)
        end_ns = (begun.time_ns if begun else self.clock.now_ns) + max(dur_ns, 0)
        file, payload = self.effects.apply(task, call, begun.opened if begun else None)
        rows, result = self.rows, call.outcome
        telling = call.entry.name in OF_TASKS and result.succeeded and not result.flags & _FORGED
        if telling:
            self._before_its_row(task, call, begun)
        self._stack_due = len(rows.packed)
        thread = task.thread or self.threads.add(task)
        rows.packed.append(_when(0, _SYSCALL, end_ns, dur_ns, thread, file) + call.packed)
        rows.payloads.append(payload)
        if telling and call.entry.name in EXECS:
            self._exec(task, call, end_ns if self.clock.has_times else self.clock.now_ns)

    def line(self, task: LoggedTask, call: LoggedCall, dur_ns: int) -> None:
        """As `call`, and quicker for most."""
        _, _, _, packed, own, _, _, is_plain, payload, _ = call
        if not is_plain or task.begun or not task.thread:
            self.call(task, call, dur_ns)
            return
        end_ns = self.clock.now_ns + dur_ns if dur_ns > 0 else self.clock.now_ns
        file = self._find(task, own).id if own else 0
        rows = self.rows
        self._stack_due = len(rows.packed)
        rows.packed.append(_when(0, _SYSCALL, end_ns, dur_ns, task.thread, file) + packed)
        rows.payloads.append(payload)

    def _before_its_row(self, task: LoggedTask, call: LoggedCall, begun: Begun | None) -> None:
        name, result = call.entry.name, call.outcome.value
        if name in FORKS:
            self.family.forked(task, call, begun.child if begun else None)
        elif name in EXECS:
            if not task.said_comm:
                task.rename((call.values[call.entry.path_arg] or b"").rpartition(b"/")[2])
        elif name == "prctl":
            if call.args[0] == _PR_SET_NAME and call.values[1] and not task.said_comm:
                task.rename(call.values[1])
        elif not task.tid and 0 < result < 1 << 31 and (name != "getpid" or self.command):
            self.family.identify(task, result)

    def _notice(
        self, task: LoggedTask, kind: Kind, *args: int, number: int = 0, flags: int = 0
    ) -> None:
        thread, words = task.thread or self.threads.add(task), (*args, *[0] * (6 - len(args)))
        head = 0, kind, self.clock.now_ns, UNKNOWN, thread, 0
        self.rows.packed.append(_pack(*head, task.abi, number, flags | _LOGGED, 0, *words))
        self.rows.payloads.append(b"")

    def _on_fork(self, parent: LoggedTask, child: LoggedTask) -> None:
        self._notice(parent, Kind.FORK, child.process.pid, child.tid, child.process.start)

    def _exec(self, task: LoggedTask, call: LoggedCall, end_ns: int) -> None:
        path, argv, environment = call.values[call.entry.path_arg :][:3]
        start = self.effects.find(task, call.own).text if call.own else b""
        program = self.names.at(absolute(start, path or b"") if path is not None else b"")
        task.table = dict(task.table)
        task.old = set(task.table)
        head = 0, Kind.EXEC, end_ns, UNKNOWN, task.thread, task.directory.opened.id
        self.rows.packed.append(_pack(*head, task.abi, 0, _LOGGED, 0, *[0] * 6))
        self.rows.payloads.append(notices.image(program.id, argv, environment))
        if self._taken + len(self.rows.packed) == 2:
            words = string_list(parse_fields(argv or b""), Part.ARGV)[0] or [program.text]
            self.command = list(map(os.fsdecode, words))

    def begin(self, task: LoggedTask, text: str, call: LoggedCall) -> None:
        """A call whose end is on a later line."""
        if task.begun:
            self.abandon(task)
        opened = self.effects.find(task, call.own) if call.own else None
        if call.entry.name == "close" and call.own:
            self.effects.close(task, call.own[1])
        task.begun, self._stack_due = Begun(text, call, self.clock.now_ns, opened), None
        if call.entry.name in FORKS:
            self.family.begins_a_fork(task)

    def resume(self, task: LoggedTask) -> Begun | None:
        begun, task.begun = task.begun, None
        if begun and begun.shown:
            self.resumed.append(Resumed(task.tid))
        return begun

    def abandon(self, task: LoggedTask) -> None:
        """The call that it has begun will have no end in the log."""
        if begun := self.resume(task):
            self.call(task, begun.call, UNKNOWN, begun)

    def signal(self, task: LoggedTask, text: str) -> bool:
        if not (found := notices.signal_of(text, task.abi)):
            return False
        self._stack_due = len(self.rows.packed)
        self._notice(task, Kind.SIGNAL, *found[2], number=found[0], flags=found[1])
        return True

    def exit(self, task: LoggedTask, status: int) -> None:
        """The frames of the call that ended it come after this."""
        self.abandon(task)
        if self._stack_due is not None and self.rows.thread_at(self._stack_due) != task.thread:
            self._stack_due = None
        self._notice(task, Kind.EXIT, status, task.tid == task.process.pid)
        self.family.ended(task)

    def superseded(self, leader: LoggedTask, tid: int) -> None:
        """A thread that executes takes its leader's id."""
        self.abandon(leader)
        if (thread := self.family.tasks.get(tid)) and thread is not leader:
            leader.begun = self.resume(thread)
            self.family.ended(thread)

    def frames(self, texts: list[str]) -> None:
        if self._stack_due is not None:
            self.rows.set_tag(self._stack_due, self.stacks.add(texts))
        self._stack_due = None

    def take_rows(self) -> Events:
        self._stack_due = None
        self._taken += len(self.rows.packed)
        return self.rows.take()

    def take_blocked(self) -> Events:
        """The calls that have begun, but for those taken before."""
        rows = RowBuffer()
        for task in self.family.tasks.values():
            if (begun := task.begun) and not begun.shown:
                begun.shown, call = True, begun.call
                file, payload = self.effects.apply(task, call, begun.opened)
                head = 0, _SYSCALL, begun.time_ns, UNKNOWN, task.thread or self.threads.add(task)
                which = call.entry.abi, call.entry.number, _BLOCKED
                rows.packed.append(_pack(*head, file, *which, 0, *call.args))
                rows.payloads.append(payload)
        return rows.take()
