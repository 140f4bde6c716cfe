"""From what tracees do to the records of a session. Mirrors the rows of the BPF programs."""

import os
import signal
import stat
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ptrace_tui.collector import unreadable
from ptrace_tui.collector.blocked.preexisting import BEFORE_ATTACH
from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.capture.calls import CapturedCall
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.payload import Payload, signed_int
from ptrace_tui.collector.capture.plans import FAILURE
from ptrace_tui.collector.capture.threads import Activities, identify
from ptrace_tui.collector.capture.vectors import LIST_BYTES_MAX, add_list
from ptrace_tui.collector.clock import Clock
from ptrace_tui.collector.ptrace.injector import flags_of
from ptrace_tui.format.catches import RENEWAL_NS
from ptrace_tui.format.columns import UNKNOWN, EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FILE_FIELD, IMAGE, LATE, OUT
from ptrace_tui.format.records import Name, Thread
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.syscalls.injection import Injection
from ptrace_tui.syscalls.plan import AT_FDCWD, Part
from ptrace_tui.syscalls.signals import SI_KERNEL, SI_SIGIO, SI_TIMER, SI_USER
from ptrace_tui.system import procfs
from ptrace_tui.system.procfs import status_of
from ptrace_tui.system.sleeping import Sleeping

_NO_SENDER = -1


@dataclass(slots=True)
class Tracee:
    thread: Thread
    announced: bool = False
    cpu: int = 0
    held: bool = False  # a workload before its execve
    in_call: bool = False  # its exit stop is awaited, whether or not the call is recorded
    call: CapturedCall | None = None
    result_at_entry: int = 0  # what the result's register held when the call began
    start_ns: int | None = None  # None if the call never returns
    resumed: bool = False  # the call began before the attach, and `start_ns` is when we came
    end_ns: int | None = None  # set from the call's return until its row is made
    slept_in: Sleeping | None = None  # the call that the attach interrupted
    seized_ns: int = 0
    executed: bool = False
    injection: Injection | None = None  # of its current call
    turns: Counter[str] = field(default_factory=Counter)  # see Injector.due


class Batch(NamedTuple):
    threads: list[Thread]
    names: list[Name]
    events: list[Any]  # RawEvents as plain tuples, which are far quicker to pickle
    notes: list[str]
    blocked: list[InProgress] | None  # None if there was no new look
    orphans: bool = False  # the workload has ended, and others are traced still
    last: bool = False


def _has_sender(number: int, code: int) -> bool:
    if code <= SI_USER:
        return code not in (SI_TIMER, SI_SIGIO)
    return number == signal.SIGCHLD and code != SI_KERNEL


class Rows:
    def __init__(self, recording: Recording, clock: Clock) -> None:
        self.names = Names()
        self.injected_signals: set[tuple[int, int]] = set()  # each with its process
        self._activities = Activities()
        self._recording = recording
        self.now = clock.now
        self._renewed_ns = 0
        self._threads: list[Thread] = []
        self._events: list[RawEvent] = []
        self._notes: list[str] = []
        self._noted: set[str] = set()

    def take(self, blocked: list[InProgress] | None) -> Batch:
        self._activities.forget()
        if self._recording.ticks and self.now() >= self._renewed_ns + RENEWAL_NS // 2:
            self._renewed_ns = self.now()
            self.names.renew()
        events = list(map(tuple, self._events))
        batch = Batch(self._threads, self.names.take_new(), events, self._notes, blocked)
        self._threads, self._events, self._notes = [], [], []
        return batch

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._notes.append(text)

    def _identify(self, tracee: Tracee) -> int:
        """The id of the thread under its present name."""
        thread = tracee.thread
        if activity := self._activities.read(thread.tid):
            tracee.cpu = activity.cpu
            if activity.comm != thread.comm:
                thread = identify(thread.pid, thread.tid, thread.process_start_ns, activity.comm)
                tracee.thread, tracee.announced = thread, False
            if unreadable.is_closed(activity):
                self.note(
                    f"cannot read the memory, descriptors or program of {os.fsdecode(thread.comm)}"
                    f", since {unreadable.WHY}: its strings show as addresses and its files have "
                    f"no names; {unreadable.REMEDY}"
                )
        return self._announce(tracee)

    def before_exec(self, tracee: Tracee) -> None:
        """The new program may be open to us though this one, whose arguments we read, is not."""
        self._identify(tracee)

    def _announce(self, tracee: Tracee) -> int:
        if not tracee.announced:
            self._threads.append(tracee.thread)
            tracee.announced = True
        return tracee.thread.id

    def _notice(self, tracee: Tracee, kind: Kind, *args: int) -> RawEvent:
        words = (*(arg % 2**64 for arg in args), *[0] * (6 - len(args)))
        return RawEvent(kind, self.now(), UNKNOWN, tracee.thread.id, cpu=tracee.cpu, args=words)

    def call(self, tracee: Tracee, *, alive: bool = True) -> None:
        """The row of its current call, which has returned or never will."""
        call, now = tracee.call, tracee.end_ns or self.now()
        flags = flags_of(tracee.injection) if tracee.injection else 0
        tracee.call = tracee.end_ns = tracee.injection = None
        if call is None:
            return
        duration = UNKNOWN if tracee.start_ns is None else now - tracee.start_ns
        succeeded = self._recording.only_failures and not call.outcome & FAILURE
        quick = self._recording.min_duration_ns and duration < self._recording.min_duration_ns
        if (succeeded or quick) and not flags:
            return
        thread = self._identify(tracee) if alive else self._announce(tracee)
        flags |= EventFlag.BEFORE_ATTACH if tracee.resumed else 0
        self._events.append(call.event(thread, tracee.cpu, now, duration, flags=flags))

    def in_progress(self, tracee: Tracee) -> InProgress | None:
        if tracee.call is None:
            return None
        if not tracee.announced:
            self._identify(tracee)
        flags = BEFORE_ATTACH if tracee.resumed else EventFlag.UNFINISHED
        flags |= flags_of(tracee.injection) if tracee.injection else 0
        event = tracee.call.event(tracee.thread.id, tracee.cpu, tracee.start_ns or 0, flags=flags)
        return InProgress(tracee.thread, event)

    def fork(self, parent: Tracee, tid: int) -> Tracee:
        """Returns the child."""
        self._identify(parent)
        pid = int(status_of(tid).get("Tgid", tid))
        start_ns = time.monotonic_ns() if pid == tid else parent.thread.process_start_ns
        self._events.append(self._notice(parent, Kind.FORK, pid, tid, start_ns))
        return Tracee(identify(pid, tid, start_ns, parent.thread.comm), cpu=parent.cpu)

    def take_over(self, tracee: Tracee, tid: int) -> None:
        """A thread that executes takes its leader's id."""
        old = tracee.thread
        tracee.thread = identify(old.pid, tid, old.process_start_ns, old.comm)
        tracee.announced = False

    def exec(self, tracee: Tracee) -> None:
        self._identify(tracee)
        tid = tracee.thread.tid
        payload = Payload(tid, 0, self.names)
        payload.flags = LATE | IMAGE
        for arg, part, file in (1, Part.ARGV, "cmdline"), (2, Part.ENVIRONMENT, "environ"):
            strings = procfs.read(tid, file, LIST_BYTES_MAX + 1)
            readable = bool(strings) or os.access(f"/proc/{tid}/{file}", os.R_OK)
            whole = readable and len(strings) <= LIST_BYTES_MAX
            add_list(payload, arg, part, strings[:LIST_BYTES_MAX], whole=whole)
        payload.flags = OUT
        if program := self.names.of_program(tid):
            payload.add(0, Part.FILE, FILE_FIELD.pack(-1, program))
        directory = self.names.of_descriptor(tid, AT_FDCWD)
        row = self._notice(tracee, Kind.EXEC)
        self._events.append(row._replace(file=directory, payload=payload.packed()))
        self._warn_if_set_id(tracee.thread)

    def _warn_if_set_id(self, thread: Thread) -> None:
        try:
            mode = os.stat(f"/proc/{thread.tid}/exe").st_mode
        except OSError:
            return
        if mode & (stat.S_ISUID | stat.S_ISGID) and os.geteuid():
            self.note(
                f"{thread.comm.decode(errors='replace')} is set-uid: under ptrace "
                "it gains no privileges; use --engine bpf"
            )

    def signal(self, tracee: Tracee, info: tuple[int, ...]) -> None:
        self._identify(tracee)
        number, error, code, *details, system_time = info
        sender = signed_int(details[0]) if _has_sender(number, code) else 0
        # siginfo numbers the sender in the receiver's PID namespace, which may not be ours.
        if not sender or "\t" in status_of(tracee.thread.tid).get("NSpid", ""):
            sender = _NO_SENDER
        row = self._notice(tracee, Kind.SIGNAL, code, sender, error, *details)
        if number == signal.SIGCHLD and code > SI_USER:
            row = row._replace(result=system_time % 2**62 + 1)
        ours = (tracee.thread.pid, number) in self.injected_signals and code == SI_KERNEL
        flags = EventFlag.INJECTED if ours else 0
        self._events.append(row._replace(number=number, abi=machine_abis()[0], flags=flags))

    def exit(self, tracee: Tracee, status: int, *, last: bool) -> None:
        self.call(tracee, alive=False)
        self._announce(tracee)
        ours = (
            os.WIFSIGNALED(status) and (tracee.thread.pid, status & 0x7F) in self.injected_signals
        )
        row = self._notice(tracee, Kind.EXIT, status, last)
        self._events.append(row._replace(flags=EventFlag.INJECTED if ours else 0))
