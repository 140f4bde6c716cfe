"""From addresses to the frames and stacks that a session stores, each written once."""

import bisect
import os
import re
import time
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from ptrace_tui.escape import printable
from ptrace_tui.format.records import Record
from ptrace_tui.format.stacks import GO, KERNEL, NATIVE, FrameRecord, StackLinks, StackRecord
from ptrace_tui.symbols.jit.advice import Advice
from ptrace_tui.symbols.jit.generated import GeneratedSite, runtime_in
from ptrace_tui.symbols.jit.moment import Moment
from ptrace_tui.symbols.kallsyms import KernelSymbol, kernel_symbols
from ptrace_tui.symbols.runs import ProgramRun
from ptrace_tui.symbols.sources import SourceDigests
from ptrace_tui.symbols.unwind import Backtrace, CodeSite, ScriptSite

Sample = tuple[int, Backtrace, bytes]  # a tag, the user stack, and the kernel's 64-bit addresses

_PATIENCE_S = 15  # of CPU time for one batch, after which the DWARF is left unread
_PYTHON = re.compile(rb".*/(platform-|lib)?python[\d.]*[dmt]*(-dbg|\.so[\d.]*)?", re.DOTALL)
_SYSTEM = re.compile(rb".*/(ld-.*|lib(c|m|pthread|stdc\+\+|c\+\+|gcc_s)(-[\d.]+)?)\.so[\d.]*")
_INSTALLED = b"/usr/lib", b"/lib"
_CACHED_MAX = 1 << 18
_PROBLEMS_MAX = 20
_KERNEL_FUNCTION_MAX = 1 << 16  # kallsyms has no sizes
# An old Go's tables do not mark where a stack begins (True) or was switched (False).
# Whatever lies beyond these functions is left over, and no caller.
_GO_ENDS = {
    f"runtime.{name}{suffix}".encode(): name in ("goexit", "mstart", "rt0_go")
    for name in ("goexit", "mstart", "rt0_go", "systemstack", "morestack", "mcall", "asmcgocall")
    for suffix in ("", ".abi0")
}


# The module's serial, the offset, and whether the site is exact and innermost.
_SiteKey = tuple[int, int, bool, bool]


@lru_cache(1024)
def _turn(path: bytes) -> int:
    """In the reading of DWARF. Whatever is likely to be the user's own comes first."""
    return 2 if _SYSTEM.fullmatch(path) else int(path.startswith(_INSTALLED))


def _keyed_sites(user: Backtrace) -> list[tuple[_SiteKey | None, CodeSite | ScriptSite]]:
    return [
        ((site.module.serial, site.offset, site.exact, not depth), site)
        if isinstance(site, CodeSite)
        else (None, site)
        for depth, site in enumerate(user.sites)
    ]


class Namer:
    def __init__(self, first_id: int = 1, patience: float = _PATIENCE_S) -> None:
        self._first_id = first_id
        self._patience = patience
        self._sources = SourceDigests()
        self._advice = Advice()
        self._problems: list[str] = []
        self._problems_told = 0
        self._frame_ids: dict[tuple[bytes, bytes, int, bytes, int, bool, str], int] = {}
        self._stack_ids: dict[tuple[bytes, bool], int] = {}
        self._stack_keys: dict[int, tuple[bytes, bool]] = {}
        self._sites: dict[_SiteKey, list[int]] = {}
        self._kernel_stacks: dict[tuple[int, bytes], int] = {}
        self._ends: dict[int, bool] = {}
        self._frames: list[FrameRecord] = []
        self._stacks: list[StackRecord] = []
        self._deadline = 0.0

    def records(self, samples: Sequence[Sample]) -> Iterator[Sequence[Record]]:
        """What the session needs for these samples, in the order of writing."""
        if not samples:
            return
        self._deadline = time.thread_time() + self._patience
        for cache in (self._sites, self._kernel_stacks):
            if len(cache) > _CACHED_MAX:
                cache.clear()
        self._name_stacks(list(dict.fromkeys(user for _, user, _ in samples if not user.stack_id)))
        ids = [
            self._with_kernel(user, kernel) if kernel else user.stack_id
            for _, user, kernel in samples
        ]
        tags = np.array([sample[0] for sample in samples], "<u4")
        order = np.argsort(tags)
        steps = np.diff(tags[order], prepend=0).astype("<u4")
        yield self._sources.take()
        yield self._frames
        yield self._stacks
        self._frames, self._stacks = [], []
        yield [StackLinks(steps.tobytes(), np.array(ids, "<u4")[order].tobytes())]

    def new_problems(self) -> list[str]:
        """Sentences for the user. Each is given once."""
        told, self._problems_told = self._problems_told, len(self._problems)
        return self._problems[told:]

    def _note(self, text: str) -> None:
        if text not in self._problems and len(self._problems) < _PROBLEMS_MAX:
            self._problems.append(text)

    def _frame(self, *facts: *tuple[bytes, bytes, int, bytes, int, bool, str]) -> int:
        if facts not in self._frame_ids:
            self._frame_ids[facts] = number = self._first_id + len(self._frame_ids)
            self._frames.append(FrameRecord(number, *facts))
            if facts[0] in _GO_ENDS:
                self._ends[number] = _GO_ENDS[facts[0]]
        return self._frame_ids[facts]

    def _stack(self, frames: list[int], complete: bool) -> int:
        for depth, frame in enumerate(frames, 1):
            if frame in self._ends:
                frames, complete = frames[:depth], self._ends[frame]
                break
        key = array("I", frames).tobytes(), complete
        if key not in self._stack_ids:
            self._stack_ids[key] = number = self._first_id + len(self._stack_ids)
            self._stacks.append(StackRecord(number, *key))
            self._stack_keys[number] = key
        return self._stack_ids[key]

    def _name_stacks(self, stacks: list[Backtrace]) -> None:
        keyed = [(user, _keyed_sites(user)) for user in stacks]
        new: dict[_SiteKey, tuple[CodeSite, ProgramRun | None]] = {}
        generated = set()
        for user, sites in keyed:
            for key, site in sites:
                if key and isinstance(site, CodeSite):
                    if site.generated:
                        generated.add(site.generated.code)
                    if key not in self._sites and not site.module.anonymous:
                        new[key] = site, user.run
        for code in generated:
            code.refresh()
        for user, sites in keyed:  # before the slow part, so that their processes may still live
            for _, site in sites:
                if isinstance(site, ScriptSite) and user.run and site.line:
                    self._sources.add_script(site.file, site.pid, user.run)
        for key in sorted(new, key=lambda key: _turn(new[key][0].module.path)):
            self._sites[key] = self._compiled_frames(*new[key], innermost=key[3])
        for user, sites in keyed:
            frames = [frame for one in sites for frame in self._site_frames(*one, user.moment)]
            user.stack_id = self._stack(frames, user.complete)
        for text in self._advice.take():
            self._note(text)

    def _compiled_frames(
        self, site: CodeSite, run: ProgramRun | None, *, innermost: bool
    ) -> list[int]:
        module, late = site.module, False
        if calls := module.go_calls(site.instruction):
            shown = [call for call in calls if not call.wrapper or (innermost and call is calls[0])]
            places, language = [call[:3] for call in shown], GO
        else:
            # A runtime's own frames fold away, and its DWARF can take a minute to read.
            folded = bool(_PYTHON.fullmatch(module.path)) or runtime_in(module.path) is not None
            late = not folded and time.thread_time() > self._deadline
            found = module.places(site.instruction, quickly=late or folded)
            places = [(os.fsencode(name), file, line) for name, file, line in found]
            language = NATIVE
        if module.problem or (late and module.has_lines):
            problem = module.problem or "its debug information took too long to read"
            self._note(f"stacks in {printable(module.path)} lack detail: {problem}")
        for _, file, line in places:
            if run and line:
                self._sources.add_compiled(file, module, run)
        # With no offset beside a line, calls that read alike share a stack.
        offset = 0 if all(line for _, _, line in places) else site.offset
        return [
            self._frame(name, module.path, offset, file, line, n < len(places), language)
            for n, (name, file, line) in enumerate(places, 1)
        ]

    def _site_frames(
        self, key: _SiteKey | None, site: CodeSite | ScriptSite, moment: Moment | None
    ) -> list[int]:
        path = site.module.path
        if isinstance(site, ScriptSite):
            return [self._frame(site.function, path, 0, site.file, site.line, False, site.language)]
        if site.generated and moment and (named := self._jit_frame(site, site.generated, moment)):
            return [named]
        if key in self._sites:
            return self._sites[key]
        return [self._frame(b"", path, site.offset, b"", 0, False, NATIVE)]

    def _jit_frame(self, site: CodeSite, generated: GeneratedSite, moment: Moment) -> int | None:
        """None for one that has no name, or has it in the runtime's file."""
        code, symbol = generated.code, site.module.symbol_at(site.instruction)
        name = None if symbol else code.name_of(generated, moment)
        self._advice.consider(code, name.symbol if name else symbol)
        if not name:
            return None
        if name.line:
            self._sources.add_script(name.file, code.run.pid, code.run)
        path, offset = site.module.path, site.offset
        if code.host and (code.runtime or name.language != NATIVE):
            path, offset = code.host.path, 0
        return self._frame(name.symbol, path, offset, name.file, name.line, False, name.language)

    @cached_property
    def _kernel(self) -> list[KernelSymbol]:
        return kernel_symbols()

    def _kernel_frame(self, address: int, exact: bool) -> int:
        """It has no offset, so that a session gives away no kernel address."""
        index = (
            bisect.bisect_right(self._kernel, address - (not exact), key=lambda s: s.address) - 1
        )
        if index < 0 or address - self._kernel[index].address > _KERNEL_FUNCTION_MAX:
            return self._frame(b"", KERNEL, 0, b"", 0, False, NATIVE)
        _, name, module = self._kernel[index]
        label = f"[{module}]".encode() if module else KERNEL
        return self._frame(name.encode(), label, 0, b"", 0, False, NATIVE)

    def _with_kernel(self, user: Backtrace, kernel: bytes) -> int:
        key = user.stack_id, kernel
        if key not in self._kernel_stacks:
            frames = [self._kernel_frame(at, not n) for n, at in enumerate(array("Q", kernel))]
            callers, complete = self._stack_keys[user.stack_id]
            self._kernel_stacks[key] = self._stack([*frames, *array("I", callers)], complete)
        return self._kernel_stacks[key]
