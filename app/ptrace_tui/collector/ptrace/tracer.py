"""Following tracees from stop to stop."""

import contextlib
import heapq
import os
import signal
from dataclasses import replace

from ptrace_tui.collector.blocked.preexisting import attached_threads
from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.capture.calls import CapturedCall
from ptrace_tui.collector.capture.payload import signed_int
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.capture.threads import identify
from ptrace_tui.collector.ptrace import requests
from ptrace_tui.collector.ptrace.injector import Injector, call_off
from ptrace_tui.collector.ptrace.refusals import explain_refusal
from ptrace_tui.collector.ptrace.relay import Relay
from ptrace_tui.collector.ptrace.requests import PtraceEvent, request
from ptrace_tui.collector.ptrace.rows import Rows, Tracee
from ptrace_tui.collector.ptrace.tree import TreeSeizure
from ptrace_tui.collector.ptrace.untraced import CLONING_CALLS, UntracedClones
from ptrace_tui.collector.ptrace.workload import EXECUTING_CALLS, uses_filter
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Recording, Target
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.procfs import status_of
from ptrace_tui.system.sleeping import sleeping_call

_ARM_ABIS = Abi.AARCH64, Abi.ARM
_PR_SET_SECCOMP = 22
_ORPHANED_AFTER_NS = 1_000_000_000


class Tracer:
    def __init__(self, target: Target, recording: Recording, rows: Rows) -> None:
        self.finished = False
        self._target = target
        self._rows = rows
        self._plans = Plans(recording)
        self._injector = Injector(recording) if recording.inject else None
        self._every_plan = Plans(replace(recording, calls=[], no_syscalls=False))
        self._delayed: list[tuple[int, int, int]] = []  # a heap of times, tids and signals
        self._filtered = uses_filter(target, recording)
        self._filter_works = False
        self._sandboxed = False
        self._tracees: dict[int, Tracee] = {}
        self._processes = {*target.pids, target.workload}  # whose new threads are always followed
        self._unwanted: set[int] = set()
        self._untraced = UntracedClones()
        # Stops that are not answered yet: a child's first, if it came before its parent's report.
        self._early: dict[int, tuple[int, int]] = {}

    def attach(self) -> list[int]:
        """Gives the descendants that it took in, or raises TracingError."""
        target = self._target
        tree = TreeSeizure(target, self._seize_descendant, self._rows.note) if target.tree else None
        if target.workload:
            self._seize(target.workload)
            self._tracees[target.workload].held = True
            if self._filtered and status_of(target.workload).get("Seccomp") == "2":
                self._rows.note(
                    "a seccomp policy is in force here, and with -e the calls that it refuses "
                    "are not recorded; use --filter instead of -e to see them"
                )
        self._seize_threads(target)
        attached = {*self._tracees, *(tracee.thread.pid for tracee in self._tracees.values())}
        for missing in {*target.pids, *target.tids} - attached:
            raise TracingError(explain_refusal(missing, workload=False))
        if tree:
            tree.run(self._tracees)
        seized = {tracee.thread.pid for tracee in self._tracees.values()}
        return sorted(seized & self._processes - {*target.pids, target.workload})

    def _seize_threads(self, target: Target) -> None:
        """Threads may be born while the others are being seized."""
        tried: set[int] = set()
        while fresh := [tid for tid in attached_threads(target) if tid not in tried]:
            tried.update(fresh)
            for tid in dict.fromkeys(fresh):
                self._seize_if_alive(tid)

    def _seize_descendant(self, pid: int) -> None:
        self._seize_if_alive(pid)  # at once, since it may be about to fork and exit
        self._seize_threads(Target(pids=[pid]))
        self._processes.add(pid)

    def _seize_if_alive(self, tid: int) -> None:
        try:
            if tid not in self._tracees:
                self._seize(tid)
        except TracingError:
            status = status_of(tid)
            alive = status and status["State"][0] not in "ZX"
            if alive and status["TracerPid"] != str(os.getpid()):
                raise

    def _seize(self, tid: int) -> None:
        workload = tid == self._target.workload
        slept_in = None if workload else sleeping_call(tid)
        try:
            requests.seize(tid, seccomp=self._filtered)
        except OSError:
            raise TracingError(explain_refusal(tid, workload=workload)) from None
        tracee = self._adopt(tid)
        tracee.slept_in, tracee.seized_ns = slept_in, self._rows.now()

    def _adopt(self, tid: int) -> Tracee:
        """For a thread that was not seen to start."""
        thread = identify(int(status_of(tid).get("Tgid", tid)), tid, 0, b"")
        self._tracees[tid] = Tracee(thread)
        return self._tracees[tid]

    def step(self) -> None:
        """Waits for a stop or a signal, and answers every stop that there is."""
        tid, status = requests.wait()
        self.finished = tid < 0
        if tid <= 0:
            return
        # The kernel reports the same threads first, so busy ones would starve the rest.
        others = []
        while len(self._tracees) > 1 and (other := requests.wait(os.WNOHANG))[0] > 0:
            others.append(other)
        self._answer(tid, status)
        for other in others:
            self._answer(*other)

    def release_orphans(self) -> None:
        """A parent that is killed inside fork never reports its child."""
        for tid, (status, since_ns) in list(self._early.items()):
            if self._rows.now() - since_ns > _ORPHANED_AFTER_NS:
                del self._early[tid]
                self._adopt(tid)
                self._answer(tid, status)

    def release_delayed(self) -> int | None:
        """Lets those go on whose injected delay is over. Gives the time until the next is."""
        while self._delayed and (left_ns := self._delayed[0][0] - self._rows.now()) <= 0:
            _, tid, number = heapq.heappop(self._delayed)
            if (tracee := self._tracees.get(tid)) and tracee.injection:
                tracee.end_ns = tracee.end_ns and self._rows.now()
                with contextlib.suppress(ProcessLookupError):
                    self._go_on(tid, tracee, number)
        return left_ns if self._delayed else None

    def has_orphans(self) -> bool:
        return bool(self._tracees) and self._target.workload not in self._tracees

    def in_progress(self) -> list[InProgress]:
        return list(filter(None, map(self._rows.in_progress, self._tracees.values())))

    def _answer(self, tid: int, status: int) -> None:
        tracee = self._tracees.get(tid)
        try:
            if tracee and status >> 8 == requests.SYSCALL_STOP:
                self._on_syscall(tid, tracee)
            elif not os.WIFSTOPPED(status):
                self._on_death(tid, status)
            elif tid in self._unwanted:
                self._unwanted.remove(tid)
                self._untraced.restore(tid)
                requests.resume(tid, status, requests.DETACH)
            elif tracee is None and status >> 16 != PtraceEvent.EXEC:
                self._early[tid] = status, self._rows.now()
            else:
                tracee = self._on_event(tid, tracee or self._adopt(tid), status >> 16)
                requests.resume(tid, status, self._next_stop(tracee))
        except ProcessLookupError:
            pass  # it was killed while it was stopped, and its death is reported next

    def _next_stop(self, tracee: Tracee) -> int:
        every_call = tracee.in_call or self._sandboxed or not self._filter_works
        return requests.SYSCALL if every_call else requests.CONT

    def _on_syscall(self, tid: int, tracee: Tracee) -> None:
        kind, abi, value, args = requests.syscall_info(tid)
        if kind == requests.ENTRY:
            self._on_entry(tid, tracee, abi, signed_int(value), args)
        elif kind == requests.EXIT:
            self._on_exit(tid, tracee, value)
        if injection := tracee.injection:
            entering = kind == requests.ENTRY
            if number := injection.signal if entering else 0:
                self._rows.injected_signals.add((tracee.thread.pid, number))
            if delay_ns := injection.delay_enter_ns if entering else injection.delay_exit_ns:
                heapq.heappush(self._delayed, (self._rows.now() + delay_ns, tid, number))
            else:
                self._go_on(tid, tracee, number)
        else:
            self._go_on(tid, tracee, 0)

    def _go_on(self, tid: int, tracee: Tracee, signal_number: int) -> None:
        try:
            request(self._next_stop(tracee), tid, 0, signal_number)
        finally:
            if tracee.end_ns:  # only now, so that the thread wakes meanwhile
                self._rows.call(tracee)

    def _on_event(self, tid: int, tracee: Tracee, event: int) -> Tracee:
        if event == PtraceEvent.SECCOMP:
            self._filter_works = True
            if not tracee.in_call:
                _, abi, value, args = requests.syscall_info(tid)
                self._on_entry(tid, tracee, abi, signed_int(value), args)
        elif event in requests.BIRTHS:
            self._on_fork(tracee, requests.event_message(tid))
        elif event == PtraceEvent.EXEC:
            return self._on_exec(tid, tracee, requests.event_message(tid))
        elif not event and not tracee.held:
            self._rows.signal(tracee, requests.signal_info(tid))
        if event != PtraceEvent.SECCOMP:
            self._untraced.restore(tid)
        return tracee

    def _on_entry(self, tid: int, tracee: Tracee, abi: Abi, number: int, args: list[int]) -> None:
        name, recipe = self._plans.find(abi, number)
        slept_in, tracee.slept_in = tracee.slept_in, None
        resumed = slept_in and (name == "restart_syscall" or slept_in[:2] == (number, tuple(args)))
        if slept_in and resumed:
            name, recipe = self._plans.find(abi, slept_in.number)
        tracee.in_call = True
        if tracee.held and name not in EXECUTING_CALLS:
            return
        forged = False
        if self._injector and not tracee.held and not resumed:
            tracee.injection = self._injector.due(tid, abi, number, args, tracee.turns)
        if tracee.injection:
            recipe, forged = (
                self._every_plan.find(abi, number)[1],
                tracee.injection.result is not None,
            )
        if name == "seccomp" or (name == "prctl" and signed_int(args[0]) == _PR_SET_SECCOMP):
            self._sandboxed = True  # a refusal by its own filter would outrank our filter's stop
        if recipe:
            tracee.call = CapturedCall(tid, recipe, args, self._rows.names)
        if name in EXECUTING_CALLS and not tracee.held:
            self._rows.before_exec(tracee)
        if tracee.injection and forged:
            call_off(tid, abi, tracee.injection)
        elif name in CLONING_CALLS and not self._untraced.take_flag(tid, abi, name, args[0]):
            self._rows.note("a child that is made with CLONE_UNTRACED is missed; use --engine bpf")
        if recipe is None:
            return
        tracee.result_at_entry = args[0] if abi in _ARM_ABIS else number
        tracee.resumed = bool(resumed)
        tracee.start_ns = tracee.seized_ns if resumed else self._rows.now()
        if not recipe.returns and not tracee.injection:
            tracee.start_ns = None
            self._rows.call(tracee)

    def _on_exit(self, tid: int, tracee: Tracee, result: int) -> None:
        tracee.in_call = False
        self._untraced.restore(tid)
        if call := tracee.call:
            tracee.end_ns = self._rows.now()
            call.payload.tid = tid
            # When seccomp traps, the result's register is left as the call found it.
            untouched = not (result ^ tracee.result_at_entry) & 0xFFFFFFFF
            if tracee.injection and (forged := tracee.injection.result) is not None:
                call.finish(forged, forged=True)
                requests.set_result(tid, Abi(call.recipe.abi), forged)
            elif not untouched or signal.SIGSYS not in requests.pending_signals(tid):
                call.finish(result)
                if not call.recipe.may_fail:
                    call.args = (requests.blocked_signals(tid), 1, 0, 0, 0, 0)
        if tracee.executed:
            tracee.executed = False
            self._rows.call(tracee)
            self._rows.exec(tracee)

    def _on_fork(self, parent: Tracee, tid: int) -> None:
        child = self._rows.fork(parent, tid)
        self._untraced.pass_on(parent.thread.tid, tid)
        if self._target.inherit or child.thread.pid in self._processes:
            self._tracees.setdefault(tid, child)
        else:
            self._unwanted.add(tid)
        if early := self._early.pop(tid, None):
            self._answer(tid, early[0])

    def _on_exec(self, tid: int, leader: Tracee, former_tid: int) -> Tracee:
        tracee = self._tracees.pop(former_tid, leader)
        if tracee is not leader:
            self._rows.exit(leader, 0, last=False)
            self._rows.take_over(tracee, tid)
        self._tracees[tid] = tracee
        tracee.held, tracee.in_call, tracee.executed = False, True, True
        return tracee

    def _on_death(self, tid: int, status: int) -> None:
        self._early.pop(tid, None)
        self._unwanted.discard(tid)
        self._untraced.restore(tid)
        tracee = self._tracees.pop(tid, None)
        if tracee and not tracee.held:
            self._rows.exit(tracee, status, last=tid == tracee.thread.pid)

    def see_out(self) -> None:
        if self._filtered:
            unanswered = [(tid, status) for tid, (status, _) in self._early.items()]
            Relay(self._plans, self._untraced).run(unanswered)
