"""The BPF engine: load the programs, drain the rings, count what was lost."""

import select
import time
from collections.abc import Iterable, Sequence

from ptrace_tui.collector.blocked import changes
from ptrace_tui.collector.blocked.preexisting import BlockedWithPreexisting
from ptrace_tui.collector.blocked.waits.observer import WaitObserver
from ptrace_tui.collector.bpf.blocked import calls_in_progress
from ptrace_tui.collector.bpf.counts import read_counts
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.loader.maps import run_once
from ptrace_tui.collector.bpf.plans import load_plans
from ptrace_tui.collector.bpf.probes.feature import Probes
from ptrace_tui.collector.bpf.records import RUN, RunState
from ptrace_tui.collector.bpf.rings.all import Rings, ring_settings
from ptrace_tui.collector.bpf.rings.drain import Drain, touch_memory
from ptrace_tui.collector.bpf.stacks.feature import stack_settings, start_stacks
from ptrace_tui.collector.bpf.targets import Targets
from ptrace_tui.collector.bpf.tracepoints import Tracepoints
from ptrace_tui.collector.clock import Clock
from ptrace_tui.collector.descendants import find_left_out
from ptrace_tui.collector.helper import Helper, Task
from ptrace_tui.collector.priority import raise_priority
from ptrace_tui.collector.privileges import require_bpf_privileges
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.collector.unreadable import closed_targets_note
from ptrace_tui.errors import UsageError
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.writer import encode_events
from ptrace_tui.protocol import Message, Recording, Target

_PASS_MS = 50
_SETTLE_S = 0.005  # for programs that were running when tracing was switched off
_HOLD_NS = 500_000_000
_NEVER = 2**63 - 1
_OFF, _ON = 0, 1


class _OnceStarted:
    def __init__(self, job: Task, clock: Clock) -> None:
        self._job = job
        self._clock = clock

    def run(self, last: bool) -> Iterable[bytes]:
        self._clock.wait_for_start()
        return self._job.run(last)


class BpfEngine:
    def __init__(self, target: Target, recording: Recording, recorder: Recorder) -> None:
        self._target = target
        self._recording = recording
        self._recorder = recorder
        self._targets = Targets(target)
        require_bpf_privileges()
        self._tracepoints = Tracepoints()
        self._module = module = Programs(
            "tracer.c",
            {
                "DATA_LIMIT": recording.string_limit,
                "COUNT_ONLY": int(recording.count_only),
                "ONLY_FAILURES": int(recording.only_failures),
                "MIN_DURATION_NS": recording.min_duration_ns,
                **self._targets.settings(),
                **self._tracepoints.settings(),
                **ring_settings(recording),
                **stack_settings(recording),
            },
            late_settings=("DATA_LIMIT", "ONLY_FAILURES", "MIN_DURATION_NS", "INHERIT", "MAY_SKIP"),
        )
        load_plans(module, recording)
        self._tracepoints.load(module)
        self._toggle = module.program("toggle")
        self._runs = module.map("runs")
        self._rings = Rings(module, recording)
        self._drain = Drain(module.marker, recorder)
        self._helpers: list[Helper] = []
        self._clock_offset = 0
        self._flushed_ns = 0
        self._lost = 0, 0
        self._skipped = 0
        self._probes = Probes(module, target, recording, recorder)
        # The first chunk takes pyarrow long enough for a ring to overflow.
        encode_events(EVENTS, Events.from_rows([RawEvent(Kind.LOST, 0)]).take([0]))  # type: ignore[arg-type]

    def _run(self) -> RunState:
        return RunState(*RUN.unpack_from(self._runs.get(0) or b""))

    def start(self) -> list[str]:
        self._calibrate()
        self._start_helpers()  # first, so that they hold no attachment
        touch_memory()
        raise_priority()
        self._rings.provide(self._targets.threads)
        self._tracepoints.attach()
        self._targets.select(self._module)
        notes = [closed_targets_note(self._target)]
        self.left_out = find_left_out(self._target)
        run_once(self._toggle, _ON)
        self._recorder.clock.start(self._run().calibration_ns - self._clock_offset)
        self._probes.start()
        self._targets.prune()
        return [*self._targets.notes, *self._rings.notes, *filter(None, notes)]

    def _kernel_origin_ns(self) -> int:
        return self._recorder.clock.origin_ns + self._clock_offset

    def _start_helpers(self) -> None:
        target, recording, now = self._target, self._recording, self._recorder.now
        threads = self._module.map("threads")

        def look(known: dict[int, int]) -> list[changes.InProgress]:
            calls = calls_in_progress(threads, self._kernel_origin_ns(), known)
            return [call for call in calls if not target.cpus or call.event.cpu in target.cpus]

        roots = [target.workload] if target.workload else target.pids + target.tids
        job = BlockedWithPreexisting(
            look,
            now,
            recording,
            [WaitObserver(roots, now, scan=recording.scan)],
            (list) if target.workload else self._targets.threads,
            lambda: bool(self._run().enabled),
        )
        self._helpers.append(Helper(_OnceStarted(job, self._recorder.clock), changes.INTERVAL))
        if recording.stacks:
            stacks = start_stacks(self._module, target, recording, self._clock_offset, now)
            self._helpers.append(stacks)

    def _calibrate(self) -> None:
        before = time.monotonic_ns()
        run_once(self._toggle, _OFF)
        after, kernel = time.monotonic_ns(), self._run().calibration_ns
        self._clock_offset = 0 if before <= kernel <= after else kernel - after

    def step(self, watched: Sequence[int]) -> Sequence[int]:
        helpers = {helper.fileno(): helper for helper in self._helpers if helper.alive}
        poller = select.poll()
        for descriptor in (
            *watched,
            *helpers,
            *self._rings.descriptors(),
            *self._probes.descriptors(),
        ):
            poller.register(descriptor, select.POLLIN)
        ready = {descriptor for descriptor, _ in poller.poll(_PASS_MS)}
        self._probes.step()
        # What a helper found may refer to names that are still in the rings.
        chunks = [chunk for fd in ready & helpers.keys() for chunk in helpers[fd].chunks()]
        self._pass(self._flush())
        for chunk in chunks:
            self._recorder.chunk(chunk)
        return [descriptor for descriptor in watched if descriptor in ready]

    def _flush(self) -> int:
        """Returns the kernel's time before which every row is in the rings."""
        now = time.monotonic_ns() + self._clock_offset
        # A starved program may hold a batch for long. Past a point, order yields to promptness.
        self._flushed_ns = max(self._flushed_ns, now - _HOLD_NS) if self._rings.flush() else now
        return self._flushed_ns

    def _pass(self, before_ns: int) -> None:
        run = self._run()
        self._recorder.lost(run.lost_calls - self._lost[0], run.lost_other - self._lost[1])
        self._lost = run.lost_calls, run.lost_other
        self._count_skipped_runs()
        origin_ns = self._kernel_origin_ns()
        if events := self._drain.run(self._rings.drain_into, before_ns, origin_ns):
            self._recorder.events(events)
            self._probes.follow(events)
        self._recorder.report_loss()

    def _count_skipped_runs(self) -> None:
        before, self._skipped = self._skipped, self._tracepoints.skipped()
        self._recorder.lost(0, self._skipped - before)
        if self._skipped and not before:
            self._recorder.note(self._tracepoints.explain_skips())

    def finished(self) -> bool:
        return self._targets.all_gone()

    def has_orphans(self) -> bool:
        return not self.finished()

    def obey(self, order: Message) -> Message:
        if order.get("order") == "probe":
            return self._probes.obey(order)
        raise UsageError(f"the collector knows no order {order.get('order')!r}")

    def stop(self) -> None:
        run_once(self._toggle, _OFF)
        time.sleep(_SETTLE_S)
        self._recorder.clock.stop()
        self._helpers[0].wind_up()  # its last look at the blocked calls, before they move on
        self._probes.step()
        stranded = self._rings.flush()
        self._pass(_NEVER)
        self._recorder.lost(stranded, 0)
        self._probes.stop()
        if self._recording.count_only:
            self._recorder.records(read_counts(self._module.map("counts")))
        for helper in reversed(self._helpers):
            for chunk in helper.finish():
                # Calls that are blocked now lie beyond a limit that was reached. Stacks do not.
                if not self._recorder.stop_reason or helper is not self._helpers[0]:
                    self._recorder.chunk(chunk)
        self._tracepoints.detach()
