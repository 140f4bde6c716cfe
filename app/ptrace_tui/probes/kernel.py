"""Placing probes in the kernel. They go by address: a name would pick the first of its kind."""

import bisect
import contextlib
import itertools
import os
import re
from functools import cached_property
from pathlib import Path

from ptrace_tui.probes.choosing import (
    Candidate,
    base_name,
    choose,
    clone_warnings,
    is_named,
    refuse_inner_return,
)
from ptrace_tui.probes.debuginfo.btf import kernel_signature
from ptrace_tui.probes.debuginfo.dwarf import DebugInfo
from ptrace_tui.probes.debuginfo.types import Signature
from ptrace_tui.probes.fetch import plan_values
from ptrace_tui.probes.machines import PROBED_MACHINES
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError, Spec, nearest
from ptrace_tui.symbols.btf import VMLINUX, Btf
from ptrace_tui.symbols.debug_files import debug_directories
from ptrace_tui.symbols.elf import Elf, ElfError, open_elf
from ptrace_tui.symbols.kallsyms import KernelSymbol, kernel_symbols
from ptrace_tui.syscalls.abi import machine_abis

KERNEL = "vmlinux"

_NOTES = Path("/sys/kernel/notes")
_NOT_CALLED = ("__pfx_", "__cfi_", "$")  # padding and markers
_BOUND = re.compile(r"_[se]?(init)?text|_\w*_text_(start|end)|__(start|end)_\w*")  # no functions
_FUNCTION_MAX = 1 << 17
_GENERATED = ("bpf", "__builtin__")  # listed like modules


class Kernel:
    """The running kernel as it is now: modules come and go."""

    def __init__(self, symbols: list[KernelSymbol] | None = None) -> None:
        self._symbols = [
            symbol
            for symbol in (kernel_symbols() if symbols is None else symbols)
            if not symbol.name.startswith(_NOT_CALLED) and not symbol.module.startswith(_GENERATED)
        ]
        self._machine = PROBED_MACHINES[machine_abis()[0].label]
        if not self._symbols:
            raise ProbeError("the kernel's functions are not listed; that needs /proc/kallsyms")

    def names(self) -> list[str]:
        return sorted({s.name for s in self._symbols if not _BOUND.fullmatch(s.name)})

    @cached_property
    def _debug_file(self) -> Elf | None:
        """The distribution's vmlinux with DWARF, if it is installed and is this very kernel."""
        release = os.uname().release
        places = f"boot/vmlinux-{release}", f"lib/modules/{release}/vmlinux"
        for (_, directory), place in itertools.product(debug_directories([""]), places):
            with contextlib.suppress(ElfError, OSError):
                file = open_elf(f"{directory}/{place}")
                if file.build_id and file.build_id in _NOTES.read_bytes().hex():
                    return file
        return None

    def _source(self, file: Elf, symbol: KernelSymbol) -> str:
        """KASLR moves every function alike, so namesakes keep their order."""
        running = [s for s in self._symbols if s.name == symbol.name and not s.module]
        linked = sorted(file.symbols.named(symbol.name), key=lambda found: found.address)
        if len(linked) != len(running) or not symbol.address:
            return ""
        with file.parsing():
            return DebugInfo(file).source(linked[running.index(symbol)])

    def _candidate(self, index: int, sources: bool) -> Candidate:
        symbols = self._symbols
        address, name, module = symbols[index]
        before = symbols[index - 1].name if index else ""
        after = symbols[index + 1].name if index + 1 < len(symbols) else ""
        source = ""
        if sources and not module and self._debug_file:
            source = self._source(self._debug_file, symbols[index])
        return Candidate(name, address, module or KERNEL, source, (before, after))

    def _candidates(self, spec: Spec) -> list[Candidate]:
        function = spec.function
        found = [
            index
            for index, symbol in enumerate(self._symbols)
            if symbol.name.startswith(function) and is_named(symbol.name, function)
        ]
        if not found:
            raise ProbeError(
                f"the kernel has no function {function}{nearest(function, self.names()) or '.'} "
                f"It may be inlined, or in a module that is not loaded; for one in a program or "
                f"library, write BINARY:{function}"
            )
        return [self._candidate(index, len(found) > 1 or bool(spec.where)) for index in found]

    def _holder(self, address: int) -> Candidate:
        """The function in which an address lies."""
        addresses = [symbol.address for symbol in self._symbols]
        stop = bisect.bisect_right(addresses, address)
        for index in range(bisect.bisect_left(addresses, addresses[stop - 1]), stop):
            near = address - addresses[index] < _FUNCTION_MAX
            if near and not _BOUND.fullmatch(self._symbols[index].name):
                return self._candidate(index, False)
        raise ProbeError(f"{address:#x} is in no function of the kernel; check the offset")

    @cached_property
    def _btf(self) -> Btf:
        return Btf(VMLINUX.read_bytes())

    def _signature(self, candidate: Candidate, warnings: list[str]) -> Signature | None:
        module = "" if candidate.module == KERNEL else candidate.module
        if candidate.is_clone:
            return None
        if sum(s.name == candidate.symbol and s.module == module for s in self._symbols) > 1:
            warnings.append("BTF cannot tell it from its namesakes; use arg1 to arg6 for arguments")
            return None
        try:
            btf = Btf(VMLINUX.with_name(module).read_bytes(), self._btf) if module else self._btf
        except OSError:
            return None
        return kernel_signature(btf, candidate.symbol, self._machine)

    def _site(self, spec: Spec, candidate: Candidate) -> Site:
        address = candidate.address + spec.offset
        if spec.offset and not candidate.address:
            raise ProbeError("an offset needs the kernel's addresses, which only root can see")
        if spec.offset:
            candidate = self._holder(address)
        offset = address - candidate.address
        if offset and spec.returns:
            raise refuse_inner_return(candidate.symbol, offset)
        warnings = clone_warnings(candidate)
        name = base_name(candidate.symbol)
        signature = None if offset else self._signature(candidate, warnings)
        values = plan_values(spec.at(name, offset), signature, self._machine, warnings)
        place = candidate.describe(offset)
        site = Site(name, place, self._machine, None, address, spec.returns, values, warnings)
        site.counts_misses = spec.returns
        return site

    def resolve(self, spec: Spec) -> list[Site]:
        if spec.line is not None:
            raise ProbeError(
                f"lines can be probed in programs and libraries; in the kernel, use "
                f"{spec.function}+OFFSET"
            )
        return [self._site(spec, candidate) for candidate in choose(spec, self._candidates(spec))]
