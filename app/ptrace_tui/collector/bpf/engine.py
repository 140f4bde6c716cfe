"""The BPF engine: load the programs, drain the rings, count what was lost."""

import importlib
import operator
import pkgutil
import time
from collections.abc import Callable
from functools import partial
from itertools import product

from ptrace_tui.collector.bpf import features
from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.bpf.loaded import Loaded
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.plans import load_plans
from ptrace_tui.collector.bpf.rings.all import Rings, ring_settings
from ptrace_tui.collector.bpf.rings.drain import Drain
from ptrace_tui.collector.bpf.targets import Targets
from ptrace_tui.collector.bpf.tracepoints import Tracepoints
from ptrace_tui.collector.engine import PASS_MS
from ptrace_tui.collector.lanes import most_lanes, side_by_side
from ptrace_tui.collector.priority import raise_priority
from ptrace_tui.collector.privileges import require_bpf_privileges
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.collector.unreadable import closed_targets_note
from ptrace_tui.errors import UsageError
from ptrace_tui.protocol import Message, Recording, Target
from ptrace_tui.system.streams import readable

_SETTLE_S = 0.005  # for programs that were running when tracing was switched off
_GATHER_S = 0.5
_HOLD_NS = 500_000_000
_RUN_BY_US = "toggle", "flush_batch"
_NEVER = 2**63 - 1
_LATE_SETTINGS = "DATA_LIMIT", "ONLY_FAILURES", "MIN_DURATION_NS", "INHERIT", "TREE", "MAY_SKIP"


def _every_feature() -> list[type[Feature]]:
    names = (found.name for found in pkgutil.iter_modules(features.__path__))
    return [importlib.import_module(f"{features.__name__}.{name}").FEATURE for name in names]


def _may_gather(recording: Recording) -> bool:
    """A pass with any rows takes milliseconds, which on a busy machine are the targets' own."""
    return recording.unwatched and not recording.probes and recording.buffers != "pid"


class BpfEngine:
    def __init__(
        self,
        target: Target,
        recording: Recording,
        recorder: Recorder,
        on_compile: Callable[[], None] = lambda: None,
    ) -> None:
        self._target = target
        self._recorder = recorder
        self._targets = Targets(target)
        require_bpf_privileges()
        every = [feature(target, recording, recorder) for feature in _every_feature()]
        self._features = [feature for feature in every if feature.wanted()]
        self._tracepoints = Tracepoints()
        settings = {
            "DATA_LIMIT": recording.string_limit,
            "ONLY_FAILURES": int(recording.only_failures),
            "MIN_DURATION_NS": recording.min_duration_ns,
            **self._targets.settings(),
            **self._tracepoints.settings(),
            **ring_settings(recording),
        }
        for feature in every:
            settings |= feature.settings()
        headers = [name for feature in self._features for name in feature.HEADERS]
        module = Programs(
            "tracer.c", settings, _LATE_SETTINGS, headers=headers, on_compile=on_compile
        )
        self._load(module, recording)
        self._loaded = Loaded(module, self._targets, recorder.clock)
        self._rings = Rings(module, recording)
        self._drain = Drain(module.marker, recorder)
        self._gather_s = _GATHER_S if _may_gather(recording) else 0
        self._gather_until = 0.0
        self._flushed_ns = 0
        self._lost = 0, 0
        self._skipped = 0
        foreseen = self._targets.foreseen()
        for feature in self._features:
            feature.target, feature.loaded = foreseen, self._loaded
            feature.load()

    def _load(self, module: Programs, recording: Recording) -> None:
        """The kernel's verifier takes most of the time, and can work on every CPU."""
        jobs: list[Callable[[], object]] = [partial(load_plans, module, recording)]
        for feature in self._features:
            jobs += feature.loading(module)
            self._tracepoints.add(module, feature.TRACEPOINTS, feature.BUSY_TRACEPOINTS)
        jobs += self._tracepoints.loading(module)
        jobs += [partial(module.program, name) for name in _RUN_BY_US if name in module]
        spared = 1 if recording.on_demand else 0  # a screen takes longer to start than we do
        side_by_side(operator.call, jobs, most_lanes() - spared)

    def start(self) -> list[str]:
        loaded = self._loaded
        for feature in self._features:
            feature.prepare()
        raise_priority()
        self._rings.provide(lambda: self._targets.threads(loaded.module))
        for feature in self._features:
            feature.attach()
        self._tracepoints.attach()
        self._targets.select(loaded.module)
        self.descendants = self._targets.gather(loaded.module)
        loaded.switch(on=True)
        self._recorder.clock.start(loaded.state().calibration_ns - loaded.clock_offset)
        self._targets.prune()
        self._exits = self._targets.exits()
        for feature in self._features:
            feature.start()
        traced = self._target.adding(self.descendants if self._target.tree else [])
        notes = [closed_targets_note(traced)]
        return [*self._targets.notes, *self._rings.notes, *filter(None, notes)]

    def step(self, orders: int) -> bool:
        others = [number for feature in self._features for number in feature.descriptors()]
        ready = readable([orders, *self._rings.descriptors(), *self._exits, *others], PASS_MS)
        self._exits -= ready
        for feature in self._features:
            feature.before_pass()
        gathers = time.monotonic() < self._gather_until and not ready.difference(others)
        if gathers and not self._rings.lacks_any():
            self._rings.flush()  # a CPU that goes offline would take its batch along
        else:
            self._pass(self._flush())
        return orders in ready

    def _flush(self) -> int:
        """Returns the kernel's time before which every row is in the rings."""
        now = time.monotonic_ns() + self._loaded.clock_offset
        # A starved program may hold a batch for long. Past a point, order yields to promptness.
        held = any(self._rings.flush())
        self._flushed_ns = max(self._flushed_ns, now - _HOLD_NS) if held else now
        return self._flushed_ns

    def _count_loss(self) -> None:
        run = self._loaded.state()
        self._recorder.lost(run.lost_calls - self._lost[0], run.lost_other - self._lost[1])
        self._lost = run.lost_calls, run.lost_other

    def _pass(self, before_ns: int) -> None:
        self._count_loss()
        self._count_skipped_runs()
        for batches in self._drain.run(self._rings.begin_pass, before_ns, self._loaded.origin_ns):
            self._gather_until = time.monotonic() + self._gather_s
            self._recorder.events(*batches)
            for feature, events in product(self._features, batches):
                feature.saw(events)
        self._recorder.report_loss()
        for feature in self._features:
            feature.after_pass()

    def _count_skipped_runs(self) -> None:
        before, self._skipped = self._skipped, self._tracepoints.skipped()
        self._recorder.lost(0, self._skipped - before)
        if self._skipped and not before:
            self._recorder.note(self._tracepoints.explain_skips())

    def renew_names(self) -> None:
        self._loaded.renew_names()

    def finished(self) -> bool:
        return self._targets.all_gone() and not any(f.lingers() for f in self._features)

    def has_orphans(self) -> bool:
        return not self._targets.all_gone()

    def obey(self, order: Message) -> Message:
        for feature in self._features:
            if (reply := feature.obey(order)) is not None:
                return reply
        raise UsageError(f"the collector knows no order {order.get('order')!r}")

    def stop(self) -> None:
        self._loaded.switch(on=False)
        self._tracepoints.begin_detaching()
        time.sleep(_SETTLE_S)
        self._recorder.clock.stop()
        for feature in self._features:
            feature.wind_up()
        stranded = self._rings.flush()
        self._pass(_NEVER)
        self._recorder.lost(*stranded)
        for feature in self._features:
            feature.stop()
        self._count_loss()
        self._tracepoints.finish_detaching()
