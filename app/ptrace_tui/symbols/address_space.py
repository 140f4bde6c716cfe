"""Which file lies at which address of a process, as that changes over time."""

import bisect
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from ptrace_tui.symbols.modules import Module, Modules, Region, read_regions
from ptrace_tui.system.procfs import living_thread, thread_stat

Image = tuple[int, int]  # the start of the stack and the end of the code: one run of one program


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

    def __init__(self, mappings: Sequence[Mapping] = (), image: Image | None = None) -> None:
        self.mappings = mappings
        self.image = image  # None until a snapshot of a new program tells
        self.memory: dict[Any, Any] = {}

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
        return AddressSpace([*old[:first], *before, new, *after, *old[stop:]], self.image)


def _read_image(pid: int) -> Image | None:
    stat = thread_stat(living_thread(pid))
    return (stat.start_stack, stat.end_code) if stat else None


class Layouts:
    """Told of changes in the order of time. What it was not told, it asks /proc."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._by_pid: dict[int, AddressSpace] = {}
        self._gone: dict[int, AddressSpace] = {}

    def load(self, pid: int) -> AddressSpace:
        """Reads a process that was running before its changes were followed."""
        self._by_pid[pid] = AddressSpace((), _read_image(pid))
        return self.complete(pid)

    def complete(self, pid: int) -> AddressSpace:
        """Adds the mappings that /proc has and we lack, if it still runs the same program."""
        layout, regions = self._by_pid[pid], read_regions(pid)
        if layout.image == _read_image(pid):
            for region in regions:
                if not layout.at(region.start) or not layout.at(region.stop - 1):
                    module = self._modules.find(pid, region, time.time_ns())
                    layout = layout.with_mapping(Mapping.of(region, module))
        self._by_pid[pid] = layout
        return layout

    def of(self, pid: int, image: Image) -> AddressSpace:
        layout = self._by_pid.get(pid)
        if layout and layout.image in (None, image):
            layout.image = image
            return layout
        self._by_pid[pid] = AddressSpace((), image)
        return self.complete(pid)

    def mapped(self, pid: int, mapping: Mapping) -> None:
        self._by_pid[pid] = (self._by_pid.get(pid) or self.load(pid)).with_mapping(mapping)

    def executed(self, pid: int) -> None:
        self._by_pid[pid] = AddressSpace()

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
