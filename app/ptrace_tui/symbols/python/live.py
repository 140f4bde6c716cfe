"""The Python frames of a thread that sleeps, read from its memory. See bpf/python.h."""

import os
from array import array
from functools import partial

from ptrace_tui.symbols.python import layouts
from ptrace_tui.symbols.python.frames import FoundFrame, FoundFrames
from ptrace_tui.symbols.python.layouts import ABSENT, FRAMES_MAX, KEY_WORDS, PythonLayout
from ptrace_tui.symbols.python.objects import Content, number_in, read_object
from ptrace_tui.system.linux import robust_list
from ptrace_tui.system.memory import READ_MAX, read_bytes, read_number

_ENTRY_OWNER = 3
_CODE_BYTES = 168


def _read(tid: int, address: int, size: int) -> bytes | None:
    parts = [
        read_bytes(tid, address + at, min(size - at, READ_MAX)) for at in range(0, size, READ_MAX)
    ]
    return None if None in parts else b"".join(filter(None, parts))


class _Thread:
    def __init__(self, tid: int, layout: PythonLayout) -> None:
        self._tid = tid
        self._layout = layout
        self._read = partial(_read, tid)
        self._codes: dict[int, tuple[Content, Content, Content, int]] = {}
        self._cframe = 0

    def _word(self, address: int) -> int:
        return read_number(self._tid, address % 2**64, 8) or 0

    def _keys(self, pointer: int) -> tuple[int, int]:
        """What pthread_self gives, and where its values are."""
        if os.uname().machine == "x86_64":
            own = pointer or robust_list(self._tid) - layouts.X86_64_GLIBC_ROBUST_LIST
            musl = self._word(own + layouts.X86_64_MUSL_KEYS)
            return own, musl or own + layouts.X86_64_GLIBC_KEYS
        own = pointer - layouts.AARCH64_MUSL_THREAD_SIZE
        if self._word(own) == own:
            return own, self._word(own + layouts.AARCH64_MUSL_KEYS)
        own = robust_list(self._tid) - layouts.AARCH64_GLIBC_ROBUST_LIST
        return own, own + layouts.AARCH64_GLIBC_KEYS

    def innermost_frame(self, pointer: int) -> int:
        layout = self._layout
        own, keys = self._keys(pointer)
        for state in filter(None, array("Q", self._read(max(keys, 0), 8 * KEY_WORDS) or b"")):
            if self._word(state + layout.thread_id) == own:
                frame = self._cframe = self._word(state + layout.frame)
                if layout.frame_in_cframe != ABSENT:
                    frame = self._word(frame + layout.frame_in_cframe)
                if self._is_frame(frame):
                    return frame
        return 0

    def _is_frame(self, frame: int) -> bool:
        layout = self._layout
        if self._marks_entry(self._read(frame, layout.frame_bytes) or b""):
            frame = self._word(frame + layout.previous)
        marked = self._word(frame + layout.code) & -8 if layout.bytecode else frame
        return self._word(self._word(marked + layout.type) + layout.length + 16) == layout.type_size

    def _marks_entry(self, frame: bytes) -> bool:
        return bool(self._layout.owner and number_in(frame, self._layout.owner, 1) >= _ENTRY_OWNER)

    def _code(self, address: int) -> tuple[Content, Content, Content, int]:
        if address not in self._codes:
            layout, code = self._layout, self._read(address, _CODE_BYTES) or b""
            name, file, lines = (
                read_object(self._read, layout, number_in(code, at), text=at != layout.lines)
                for at in (layout.name, layout.file, layout.lines)
            )
            self._codes[address] = (
                name,
                file,
                lines,
                number_in(code, layout.first_line, 4, signed=True),
            )
        return self._codes[address]

    def _instruction(self, frame: bytes, code: int) -> int:
        layout = self._layout
        if not layout.bytecode:
            return number_in(frame, layout.instruction, 4, signed=True)
        start = code + layout.bytecode
        if layout.copies and (copy := number_in(frame, layout.copy_index, 4)):
            start = self._word(self._word(code + layout.copies) + 8 + 8 * copy)
        return (number_in(frame, layout.instruction) - start) // 2

    def _entered(self, frame: bytes) -> int:
        if not self._layout.is_entry or not frame[self._layout.is_entry]:
            return 0
        entered, self._cframe = (
            self._cframe,
            self._word(self._cframe + self._layout.previous_cframe),
        )
        return entered

    def frames_from(self, address: int) -> FoundFrames:
        layout, found = self._layout, list[FoundFrame]()
        for _ in range(2 * FRAMES_MAX + 1):
            if not address or not (frame := self._read(address, layout.frame_bytes)):
                break
            if not self._marks_entry(frame):
                if len(found) == FRAMES_MAX:
                    break
                code = number_in(frame, layout.code) & -8
                found.append(
                    FoundFrame(
                        *self._code(code), self._instruction(frame, code), self._entered(frame)
                    )
                )
            elif found and not found[-1].entered:
                found[-1] = found[-1]._replace(entered=address)
            address = number_in(frame, layout.previous)
        return FoundFrames(layout, found, not address)


def sleeping_frames(tid: int, layout: PythonLayout, thread_pointer: int) -> FoundFrames | None:
    """Under glibc, `thread_pointer` may be 0 for unknown. None if the thread runs no Python."""
    thread = _Thread(tid, layout)
    frame = thread.innermost_frame(thread_pointer)
    return thread.frames_from(frame) if frame else None
