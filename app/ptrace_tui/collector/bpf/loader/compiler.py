"""Getting the programs compiled, and loading them and their maps."""

import mmap
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ptrace_tui import __version__
from ptrace_tui.collector.bpf.constants import macros
from ptrace_tui.collector.bpf.layouts import with_assertions
from ptrace_tui.collector.bpf.loader import instructions
from ptrace_tui.collector.bpf.loader.bcc_package import bcc_version, usable_bcc
from ptrace_tui.collector.bpf.loader.cache import cached
from ptrace_tui.collector.bpf.loader.clang import Compiled, compile_source, failure, read_source
from ptrace_tui.collector.bpf.loader.instructions import (
    with_constants,
    with_explicit_jumps,
    with_kernel_functions,
    with_maps,
    with_the_threads_stack,
)
from ptrace_tui.collector.bpf.loader.linking import linked, placeholders
from ptrace_tui.collector.bpf.loader.live_maps import LiveMap
from ptrace_tui.collector.bpf.loader.requirements import check_kernel
from ptrace_tui.resources import data_directory
from ptrace_tui.symbols.btf import VMLINUX, Btf
from ptrace_tui.system.bpf import (
    RAW_TRACEPOINT_PROGRAM,
    BpfMap,
    Subprogram,
    create_map,
    load_program,
    verifier_log,
)
from ptrace_tui.system.cpus import cpus_that_are

_PLACEHOLDER, _MAPS_VALUE = 0x4C41_5445_0000_0000, 0x5641_4C55_0000_0000
_ONLY_VALUE = re.compile(r"(?<!#define )\bONLY_VALUE\((\w+)\)")


def _adapted(code: str) -> str:
    """With the changes that are the same for every run."""
    return with_explicit_jumps(with_kernel_functions(bytes.fromhex(code))).hex()


class Programs:
    """The programs and maps of one source file. They vanish with the process."""

    def __init__(
        self,
        main: str,
        settings: Mapping[str, int],
        late_settings: Sequence[str] = (),
        shared: "Programs | None" = None,
        headers: Sequence[str] = (),
        on_compile: Callable[[], None] = lambda: None,
    ) -> None:
        """A late setting needs no compile of its own, but cannot size an array or be in an #if."""
        check_kernel()
        bcc, btf = usable_bcc(), VMLINUX.read_bytes()
        paths = (data_directory("bpf") / name for name in ("helpers.h", main, *headers))
        source = macros() + with_assertions("".join(map(read_source, paths)))
        late = {name: _PLACEHOLDER + index for index, name in enumerate(late_settings)}
        defines: dict[str, int | str] = {"PAGE_SIZE": mmap.PAGESIZE, **settings}
        defines |= {name: f"LATE({number}ULL)" for name, number in late.items()}
        self._late = {number: settings[name] for name, number in late.items()}
        self._valued = dict(enumerate(sorted(set(_ONLY_VALUE.findall(source))), _MAPS_VALUE))
        defines |= {f"value_of_{name}": f"{n}ULL" for n, name in self._valued.items()}
        self._placeholders = placeholders(source)
        defines |= {f"linked_{name}": f"{n}ULL" for name, n in self._placeholders.items()}
        cpus = cpus_that_are("possible")  # by which bcc sizes the table of rings
        inputs = __version__, source, sorted(defines.items()), bcc_version(bcc), cpus
        key = repr(inputs).encode() + Path(instructions.__file__).read_bytes() + btf

        def compile_now() -> Compiled:
            on_compile()
            compiled = compile_source(bcc, Btf(btf), source, defines)
            compiled["programs"] = {n: _adapted(c) for n, c in compiled["programs"].items()}
            return compiled

        self._compiled = cached("programs", key, compile_now)
        self._on_compile = on_compile
        self.marker = self._compiled["marker"]
        self.settings, self._late_settings = settings, late_settings
        self._programs: dict[str, int] = {}
        self._maps: dict[str, BpfMap] = dict(shared._maps) if shared else {}
        for name, (_, kind, *shape) in self._compiled["maps"].items():
            if name not in self._maps:
                try:
                    created = create_map(name, kind, *shape)
                except OSError as error:
                    raise failure(f"create the BPF map {name} ({error.strerror})", "") from None
                self._maps[name] = LiveMap(created, *shape[:2])

    def sibling(self, main: str, late: Mapping[str, int] = {}, **fixed: int) -> "Programs":
        """Another file of programs, whose maps are this module's wherever the names agree.

        It has our settings and some more. Those that are `fixed` are never late.
        """
        settings = {**self.settings, **late, **fixed, "MARKER": self.marker}
        late_settings = [name for name in (*self._late_settings, *late) if name not in fixed]
        return Programs(main, settings, late_settings, self, on_compile=self._on_compile)

    def __contains__(self, program: str) -> bool:
        return program in self._compiled["programs"]

    def map(self, name: str) -> BpfMap:
        return self._maps[name]

    def program(self, name: str, kind: int = RAW_TRACEPOINT_PROGRAM) -> int:
        """Loads a program, once, and returns its descriptor."""
        if name not in self._programs:
            code, subprograms = self._linked(name)
            try:
                self._programs[name] = load_program(kind, code, 0, 0, name, subprograms)
            except OSError as error:
                what = f"load the BPF program {name} ({error.strerror})"
                raise failure(what, verifier_log(kind, code, subprograms)) from None
        return self._programs[name]

    def special_program(self, name: str, kind: int, flags: int, attach_type: int) -> int | None:
        """With flags, or for one way of attaching; None if this kernel does not take it so."""
        code, subprograms = self._linked(name)
        try:
            return load_program(kind, code, flags, attach_type, name, subprograms)
        except OSError:
            return None

    def _function(self, name: str) -> bytes:
        """The instructions, with this process's descriptors for the maps."""
        ours = {facts[0]: self._maps[n].descriptor for n, facts in self._compiled["maps"].items()}
        code = with_maps(bytes.fromhex(self._compiled["programs"][name]), ours)
        valued = {n: self._maps[m].descriptor for n, m in self._valued.items() if m in self._maps}
        return with_constants(code, self._late, valued)

    def _linked(self, name: str) -> tuple[bytes, list[Subprogram]]:
        main = with_the_threads_stack(self._function(name))
        return linked(main, self._placeholders, self._function)
