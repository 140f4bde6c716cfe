"""Getting the programs compiled, and loading them and their maps through bcc."""

import ctypes
import hashlib
import mmap
import os
from collections.abc import Mapping, Sequence

from ptrace_tui import __version__
from ptrace_tui.collector.bpf.bcc_package import load_bcc
from ptrace_tui.collector.bpf.cache import cached
from ptrace_tui.collector.bpf.clang import compile_source, explained, read_btf, read_source
from ptrace_tui.collector.bpf.instructions import (
    with_constants,
    with_explicit_jumps,
    with_kernel_functions,
    with_maps,
    with_the_threads_stack,
)
from ptrace_tui.collector.bpf.live_maps import LiveMap
from ptrace_tui.collector.bpf.maps import RAW_TRACEPOINT_PROGRAM, Map, load_program
from ptrace_tui.collector.procfs import cpus_that_are
from ptrace_tui.resources import data_directory

_PLACEHOLDER = 0x4C41_5445_0000_0000


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    return result


class Module:
    """The programs and maps of one source file. They vanish with the process."""

    def __init__(
        self,
        main: str,
        settings: Mapping[str, int],
        late_settings: Sequence[str] = (),
        shared: "Module | None" = None,
    ) -> None:
        """A late setting needs no compile of its own, but cannot size an array or be in an #if."""
        bcc = load_bcc()
        source = read_source(data_directory("bpf") / main)
        late = {name: _PLACEHOLDER + index for index, name in enumerate(late_settings)}
        defines: dict[str, int | str] = {"PAGE_SIZE": mmap.PAGESIZE, **settings}
        defines |= {name: f"LATE({number}ULL)" for name, number in late.items()}
        self._late = {number: settings[name] for name, number in late.items()}
        cpus = cpus_that_are("possible")  # by which bcc sizes the table of rings
        inputs = __version__, source, sorted(defines.items()), bcc.__version__, cpus
        key = hashlib.sha256(repr(inputs).encode() + read_btf()).hexdigest()
        self._compiled = cached(key, lambda: compile_source(bcc, source, defines))
        self.marker = self._compiled.marker
        self._settings = settings
        self._lib = bcc.lib
        self._programs: dict[str, int] = {}
        self._maps: dict[str, Map] = dict(shared._maps) if shared else {}
        for name, (_, kind, *shape) in self._compiled.maps.items():
            if name not in self._maps:
                with explained(f"create the BPF map {name}"):
                    created = _checked(self._lib["bcc_create_map"](kind, name.encode(), *shape))
                self._maps[name] = LiveMap(created, *shape[:2])

    def sibling(self, main: str) -> "Module":
        """Another file of programs, whose maps are this module's wherever the names agree."""
        return Module(main, {**self._settings, "MARKER": self.marker}, shared=self)

    def map(self, name: str) -> Map:
        return self._maps[name]

    def program(self, name: str, kind: int = RAW_TRACEPOINT_PROGRAM) -> int:
        """Loads a program, once, and returns its descriptor."""
        if name not in self._programs:
            code, load = self._linked(name), self._lib["bcc_prog_load"]
            with explained(f"load the BPF program {name}"):
                loaded = load(kind, name.encode(), code, len(code), b"GPL", 0, 0, None, 0)
                self._programs[name] = _checked(loaded)
        return self._programs[name]

    def special_program(self, name: str, kind: int, flags: int, attach_type: int) -> int | None:
        """Loaded with what bcc's loader cannot pass; None if this kernel does not take it so."""
        try:
            return load_program(kind, self._linked(name), flags, attach_type)
        except OSError:
            return None

    def _linked(self, name: str) -> bytes:
        """The instructions, with this process's descriptors for the maps."""
        ours = {facts[0]: self._maps[n].descriptor for n, facts in self._compiled.maps.items()}
        code = with_maps(bytes.fromhex(self._compiled.programs[name]), ours)
        code = with_kernel_functions(with_constants(code, self._late))
        return with_explicit_jumps(with_the_threads_stack(code))
