"""From addresses to the frames and stacks that a session stores, each written once."""

import bisect
import os
import time
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ptrace_tui.escape import printable
from ptrace_tui.format.records import Record
from ptrace_tui.format.stacks import KERNEL, NATIVE, FrameRecord, StackLinks, StackRecord
from ptrace_tui.symbols.kallsyms import KernelSymbol, kernel_symbols
from ptrace_tui.symbols.unwind import Backtrace, CodeSite, ScriptSite

Sample = tuple[int, Backtrace, bytes]  # a tag, the user stack, and the kernel's 64-bit addresses

_PATIENCE_S = 15  # of CPU time for one batch, after which the DWARF is left unread
_CACHED_MAX = 1 << 18
_PROBLEMS_MAX = 20
_KERNEL_FUNCTION_MAX = 1 << 16  # kallsyms has no sizes
# Go's call frame information does not mark where a stack begins (True) or was switched (False).
# Whatever lies beyond these functions is left over, and no caller.
_GO_ENDS = {
    f"runtime.{name}{suffix}".encode(): name in ("goexit", "mstart", "rt0_go")
    for name in ("goexit", "mstart", "rt0_go", "systemstack", "morestack", "mcall", "asmcgocall")
    for suffix in ("", ".abi0")
}


class Namer:
    def __init__(self, first_id: int = 1) -> None:
        self._first_id = first_id
        self._problems: list[str] = []
        self._problems_told = 0
        self._frame_ids: dict[tuple[bytes, bytes, int, bytes, int, bool, str], int] = {}
        self._stack_ids: dict[tuple[bytes, bool], int] = {}
        self._sites: dict[tuple[int, int, bool], list[int]] = {}
        self._kernel_stacks: dict[tuple[int, bytes], int] = {}
        self._ends: dict[int, bool] = {}
        self._frames: list[FrameRecord] = []
        self._stacks: list[StackRecord] = []
        self._deadline = 0.0

    def records(self, samples: Sequence[Sample]) -> Iterator[Sequence[Record]]:
        """What the session needs for these samples, in the order of writing."""
        if not samples:
            return
        self._deadline = time.thread_time() + _PATIENCE_S
        for cache in (self._sites, self._kernel_stacks):
            if len(cache) > _CACHED_MAX:
                cache.clear()
        ids = [
            self._with_kernel(user, kernel) if kernel else user.stack_id or self._user_stack(user)
            for _, user, kernel in samples
        ]
        tags = np.array([sample[0] for sample in samples], "<u4")
        order = np.argsort(tags)
        steps = np.diff(tags[order], prepend=0).astype("<u4")
        yield self._frames
        yield self._stacks
        self._frames, self._stacks = [], []
        yield [StackLinks(steps.tobytes(), np.array(ids, "<u4")[order].tobytes())]

    def new_problems(self) -> list[str]:
        """Sentences for the user. Each is given once."""
        told, self._problems_told = self._problems_told, len(self._problems)
        return self._problems[told:]

    def _note(self, path: bytes, problem: str) -> None:
        text = f"stacks in {printable(path)} lack detail: {problem}"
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
        return self._stack_ids[key]

    def _site_frames(self, site: CodeSite | ScriptSite) -> list[int]:
        if isinstance(site, ScriptSite):
            path = site.module.path
            return [self._frame(site.function, path, 0, site.file, site.line, False, site.language)]
        module, key = site.module, (site.module.serial, site.offset, site.exact)
        if key not in self._sites:
            late = time.thread_time() > self._deadline
            places = module.places(site.instruction, quickly=late)
            # With no offset beside a line, calls that read alike share a stack.
            offset, path = 0 if all(place.line for place in places) else site.offset, module.path
            self._sites[key] = [
                self._frame(os.fsencode(name), path, offset, file, line, n < len(places), NATIVE)
                for n, (name, file, line) in enumerate(places, 1)
            ]
            if module.problem or late:
                self._note(path, module.problem or "its debug information took too long to read")
        return self._sites[key]

    def _user_frames(self, user: Backtrace) -> list[int]:
        return [frame for site in user.sites for frame in self._site_frames(site)]

    def _user_stack(self, user: Backtrace) -> int:
        user.stack_id = self._stack(self._user_frames(user), user.complete)
        return user.stack_id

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
        key = user.stack_id or self._user_stack(user), kernel
        if key not in self._kernel_stacks:
            frames = [self._kernel_frame(at, not n) for n, at in enumerate(array("Q", kernel))]
            self._kernel_stacks[key] = self._stack(frames + self._user_frames(user), user.complete)
        return self._kernel_stacks[key]
