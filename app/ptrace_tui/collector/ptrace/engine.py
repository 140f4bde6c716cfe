"""The ptrace engine: start the tracer's process, and record what it sends."""

import os
import time
from collections import deque
from functools import partial
from typing import cast

from ptrace_tui.collector.blocked.changes import BlockedCalls
from ptrace_tui.collector.blocked.waits.call import InProgress
from ptrace_tui.collector.engine import PASS_MS
from ptrace_tui.collector.left_out import find_left_out
from ptrace_tui.collector.ptrace.process import run_tracer
from ptrace_tui.collector.ptrace.refusals import check_options
from ptrace_tui.collector.ptrace.rows import Batch
from ptrace_tui.collector.ptrace.workload import uses_filter
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.collector.worker import Worker
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.events import Events
from ptrace_tui.protocol import Message, Recording, Target
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.system.procfs import proc_is_ours
from ptrace_tui.system.streams import readable

_KILLED = "the tracer was killed, and its last calls are not recorded"


class PtraceEngine:
    def __init__(self, target: Target, recording: Recording, recorder: Recorder) -> None:
        check_options(target, recording)
        if not proc_is_ours():
            raise TracingError("ptrace needs this PID namespace's /proc: mount -t proc proc /proc")
        self._target = target
        self._recorder = recorder
        self._tracer_stays = uses_filter(target, recording)
        self._calls: list[InProgress] = []
        self._orphans = False
        self._blocked = BlockedCalls(lambda _: self._calls, recorder.now, recording, target.roots)
        self._tracer = Worker("the tracer", partial(run_tracer, target, recording, recorder.clock))
        self._arrived: deque[Batch | TracingError] = deque()
        self._finished = False
        if parse_call_set(recording.calls).operations:
            recorder.cannot_see_rings("only the BPF engine sees them")

    def start(self) -> list[str]:
        left_out = [] if self._target.tree else find_left_out(self._target)
        self._tracer.send(None)
        while not self._arrived and self._tracer.alive and self._tracer.wait():
            self._arrived += self._tracer.receive()
        if not self._arrived:
            raise TracingError(
                "the tracer was killed as it attached, probably by a container's seccomp policy; "
                "start the container with --cap-add SYS_PTRACE"
            )
        if isinstance(answer := self._arrived.popleft(), TracingError):
            raise answer
        self.descendants = left_out + cast(list[int], answer)
        return []

    def step(self, orders: int) -> bool:
        ready = readable([orders, *self._tracer.descriptors()], PASS_MS)
        until = time.monotonic() + PASS_MS / 1000
        self._receive()
        while not self._finished and time.monotonic() < until and self._tracer.wait(0):
            self._receive()
        return orders in ready

    def _receive(self) -> None:
        self._arrived += self._tracer.receive()
        if not self._tracer.alive:
            self._arrived.append(TracingError(_KILLED))
        while self._arrived and not self._finished:
            self._record(self._arrived.popleft())

    def _record(self, batch: Batch | TracingError) -> None:
        if isinstance(batch, TracingError) or batch.last:
            self._finished = True
            self._recorder.clock.stop()
        if isinstance(batch, TracingError):
            raise batch
        self._orphans = batch.orphans
        self._recorder.records(batch.threads)
        self._recorder.records(batch.names)
        self._recorder.events(Events.from_rows(batch.events))
        for text in batch.notes:
            self._recorder.note(text)
        if batch.blocked is not None and not self._recorder.stop_reason:
            self._calls = batch.blocked
            for chunk in self._blocked.run(batch.last):
                self._recorder.chunk(chunk)

    def renew_names(self) -> None:
        """The tracer does so by its own clock."""

    def finished(self) -> bool:
        return self._finished

    def has_orphans(self) -> bool:
        return self._orphans

    def obey(self, order: Message) -> Message:
        raise UsageError("this needs BPF, and the trace is made with ptrace; see --doctor")

    def stop(self) -> None:
        self._tracer.hang_up()
        while not self._finished and self._tracer.wait():
            self._receive()
        if not self._tracer_stays:
            os.waitpid(self._tracer.pid, 0)
