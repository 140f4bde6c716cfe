"""Which file lies at which address of a process, as that changes over time."""

import bisect
import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

from ptrace_tui.symbols.jit.generated import GeneratedCode, Runtime, runtime_in
from ptrace_tui.symbols.jit.moment import Moment
from ptrace_tui.symbols.modules import Module, Modules, Region, read_regions
from ptrace_tui.symbols.runs import Image, ProgramRun, read_image
from ptrace_tui.system.procfs import thread_stat


class Mapping(NamedTuple):
    start: int
    stop: int
    bias: int  # an address less its offset in the file
    module: Module

    @classmethod
    def of(cls, region: Region, module: Module) -> "Mapping":
        nameless = not region.inode and not module.stream
        return cls(*region[:2], 0 if nameless else region.start - region.offset, module)


class AddressSpace:
    """Its mappings never change, so what was worked out from them may be kept in `memory`."""

    def __init__(
        self,
        mappings: Sequence[Mapping] = (),
        image: Image | None = None,
        run: ProgramRun | None = None,
    ) -> None:
        self.mappings = mappings
        self.image = image  # None until a snapshot of a new program tells
        self.run = run
        self.generated: GeneratedCode | None = None
        self.moment = Moment(run.began_ns if run else 0)
        self.perishable = False  # names are read from the live process, so a walk must not wait
        self.memory: dict[Any, Any] = {}

    def _changed(self, mappings: Sequence[Mapping], moment: Moment) -> "AddressSpace":
        changed = AddressSpace(mappings, self.image, self.run)
        changed.generated, changed.moment = self.generated, moment
        changed.perishable = self.perishable
        return changed

    def at_moment(self, moment: Moment) -> "AddressSpace":
        changed = self._changed(self.mappings, moment)
        if not self.perishable:
            changed.memory = self.memory
        return changed

    def at(self, address: int) -> Mapping | None:
        index = bisect.bisect_right(self.mappings, address, key=lambda mapping: mapping.start) - 1
        return self.mappings[index] if index >= 0 and address < self.mappings[index].stop else None

    def with_mapping(self, new: Mapping) -> "AddressSpace":
        old = self.mappings
        first = bisect.bisect_right(old, new.start, key=lambda mapping: mapping.stop)
        stop = bisect.bisect_left(old, new.stop, key=lambda mapping: mapping.start)
        covered = old[first:stop]
        before = [m._replace(stop=new.start) for m in covered[:1] if m.start < new.start]
        after = [m._replace(start=new.stop) for m in covered[-1:] if m.stop > new.stop]
        return self._changed([*old[:first], *before, new, *after, *old[stop:]], self.moment)


class Layouts:
    """Told of changes in the order of time. What it was not told, it asks /proc."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._by_pid: dict[int, AddressSpace] = {}
        self._gone: dict[int, AddressSpace] = {}
        self._runs: WeakSet[ProgramRun] = WeakSet()  # those that hold a root
        self._ended: WeakSet[ProgramRun] = WeakSet()
        self.generated: set[GeneratedCode] = set()  # of the programs that still run

    def _begin(self, run: ProgramRun, image: Image | None) -> None:
        run.image = image
        self._runs.add(run)
        earlier = self._by_pid.get(run.pid)
        if earlier and earlier.generated and earlier.generated.run.pid == run.pid:
            self.generated.discard(earlier.generated)
        self._by_pid[run.pid] = AddressSpace((), image, run)

    def _with_mapping(self, layout: AddressSpace, mapping: Mapping) -> AddressSpace:
        old = layout.at(mapping.start)
        if old and old[2:] == mapping[2:] and old.stop >= mapping.stop:  # only its access changed
            return layout
        layout, runtime = layout.with_mapping(mapping), runtime_in(mapping.module.path)
        if layout.run and not layout.generated and (runtime or mapping.module.anonymous):
            program = next((m.module for m in layout.mappings if m.module.stream), None)
            layout.generated = GeneratedCode(layout.run, program)
            self.generated.add(layout.generated)
        if layout.generated:
            layout.generated.mapped(mapping.module, mapping.bias)
            layout.perishable = layout.generated.runtime is Runtime.JVM
        return layout

    def load(self, pid: int) -> AddressSpace:
        """Reads a process that was running before its changes were followed."""
        self._begin(ProgramRun(pid), read_image(pid))
        if generated := self.complete(pid).generated:
            generated.enter_jvm()
            if moments := generated.poll():
                self.reached(generated, moments[1]._replace(after=None))
        return self._by_pid[pid]

    def complete(self, pid: int) -> AddressSpace:
        """Adds the mappings that /proc has and we lack, if it still runs the same program."""
        layout, regions = self._by_pid[pid], read_regions(pid)
        if layout.image == read_image(pid):
            for region in regions:
                if not layout.at(region.start) or not layout.at(region.stop - 1):
                    module = self._modules.find(pid, region, time.time_ns())
                    layout = self._with_mapping(layout, Mapping.of(region, module))
        self._by_pid[pid] = layout
        return layout

    def of(self, pid: int, image: Image) -> AddressSpace:
        layout = self._by_pid.get(pid)
        if layout and layout.run and layout.image is None:
            layout.image = layout.run.image = image
        if layout and layout.image == image:
            return layout
        self._begin(ProgramRun(pid), image)
        return self.complete(pid)

    def mapped(self, pid: int, mapping: Mapping) -> None:
        self._by_pid[pid] = self._with_mapping(self._by_pid.get(pid) or self.load(pid), mapping)

    def reached(self, generated: GeneratedCode, moment: Moment) -> None:
        """A forked copy keeps the code that there was at the fork."""
        layout = self._by_pid.get(generated.run.pid)
        if layout and layout.generated is generated:
            self._by_pid[generated.run.pid] = layout.at_moment(moment)

    def executed(self, run: ProgramRun) -> None:
        if (earlier := self._by_pid.get(run.pid)) and earlier.run:
            run.follow(earlier.run)
        self._begin(run, None)

    def forked(self, parent: int, child: int) -> None:
        self._by_pid[child] = self._by_pid.get(parent) or self.load(parent)
        self._gone.pop(child, None)

    def forget_all(self) -> None:
        self._by_pid.clear()

    def sweep(self) -> None:
        """Forgets the processes that had gone at the sweep before, and lets go of their files."""
        for pid, layout in self._gone.items():
            if self._by_pid.get(pid) is layout:
                del self._by_pid[pid]
        self._gone = {p: old for p, old in self._by_pid.items() if not thread_stat(p)}
        for run in self._ended:  # its stacks may be kept for long, and must not keep its mounts
            run.root = None
        running = {layout.run for layout in self._by_pid.values()}
        self._ended = WeakSet(run for run in self._runs if run not in running)
        self._runs -= self._ended
        self.generated &= {layout.generated for layout in self._by_pid.values()}
