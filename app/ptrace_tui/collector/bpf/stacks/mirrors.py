"""Making snapshots whole that bpf/stack_changes.h sent as changes."""

import numpy as np

from ptrace_tui.collector.bpf.constants import MIRROR_BLOCK_WORDS, MIRROR_BLOCKS, MIRRORS
from ptrace_tui.symbols.unwind import STACK_AT, TRAMPOLINE_AT

_REGISTERS_AT = (MIRROR_BLOCKS - 1) * MIRROR_BLOCK_WORDS


class Mirrors:
    """Must be given every record of changes, in the order of the ring."""

    def __init__(self) -> None:
        self._mirrors = list(np.zeros((MIRRORS, _REGISTERS_AT + MIRROR_BLOCK_WORDS), np.uint64))
        self._views = [mirror.data.cast("B").cast("Q") for mirror in self._mirrors]
        self._words = memoryview(bytearray(8 * (STACK_AT + _REGISTERS_AT))).cast("Q")

    def apply(self, slot: int, size: int, changes: memoryview) -> memoryview:
        """The words of a snapshot whose stack has `size` bytes. They are good until the next."""
        first, length = _REGISTERS_AT - size // 8, STACK_AT + size // 8
        masks = (size // 8 + MIRROR_BLOCK_WORDS) // 8  # bytes
        marked = np.unpackbits(np.frombuffer(changes, np.uint8, masks), bitorder="little")
        self._mirrors[slot][first:][marked.view(bool)] = np.frombuffer(changes[masks:], np.uint64)
        mirror, words = self._views[slot], self._words
        words[:TRAMPOLINE_AT] = mirror[_REGISTERS_AT : _REGISTERS_AT + TRAMPOLINE_AT]
        words[STACK_AT:length] = mirror[first:_REGISTERS_AT]
        return words[:length]
