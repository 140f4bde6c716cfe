"""Seeing a workload out once tracing has ended.

Without a tracer, the calls that our filter picks would fail with ENOSYS. So while any process has
the filter, this lets each stop pass, and records nothing.
"""

import contextlib
import os

from ptrace_tui.collector.capture.payload import signed_int
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.ptrace import requests
from ptrace_tui.collector.ptrace.requests import PtraceEvent
from ptrace_tui.collector.ptrace.untraced import CLONING_CALLS, UntracedClones

Stop = tuple[int, int]  # a tid and its status


class Relay:
    def __init__(self, plans: Plans, untraced: UntracedClones) -> None:
        self._plans = plans
        self._untraced = untraced
        self._cloning: set[int] = set()  # threads whose flags are changed, and child not yet known

    def run(self, unanswered: list[Stop]) -> None:
        held: list[Stop] = []  # each may be the first stop of such a child
        while (stop := unanswered.pop() if unanswered else requests.wait())[0] >= 0:
            tid, status = stop
            if not tid:
                continue
            self._cloning.discard(tid)
            if not os.WIFSTOPPED(status):
                self._untraced.restore(tid)
            elif self._cloning and status >> 16 == PtraceEvent.STOP:
                held.append(stop)
            else:
                with contextlib.suppress(ProcessLookupError):
                    self._let_pass(tid, status)
            if not self._cloning:
                unanswered += held
                held.clear()

    def _let_pass(self, tid: int, status: int) -> None:
        event = status >> 16
        if event in requests.BIRTHS:
            self._untraced.pass_on(tid, requests.event_message(tid))
        if event != PtraceEvent.SECCOMP:
            self._untraced.restore(tid)
        else:
            _, abi, number, args = requests.syscall_info(tid)
            name, _ = self._plans.find(abi, signed_int(number))
            if name in CLONING_CALLS:
                self._untraced.take_flag(tid, abi, name, args[0])
        if tid in self._untraced:
            self._cloning.add(tid)
        requests.resume(tid, status, requests.SYSCALL if tid in self._cloning else requests.CONT)
