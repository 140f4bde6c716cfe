"""The stacks that `strace -k` puts under its calls."""

import re
from array import array
from collections.abc import Iterator, Sequence

from ptrace_tui.format.records import Record
from ptrace_tui.format.stacks import FrameRecord, StackLinks, StackRecord

_FRAME = re.compile(
    r"([^(]*)\((.*?)(?:\+0x[0-9a-f]+)?\)(?: \[0x([0-9a-f]{1,16})\])?(?: (.+):(\d{1,9}))?"
).fullmatch
_LONGEST_FRAME, _MOST_FRAMES = 8192, 1024


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class LoggedStacks:
    def __init__(self) -> None:
        self._frame_ids: dict[str, int] = {}
        self._stack_ids: dict[tuple[bytes, bool], int] = {}
        self._frames: list[FrameRecord] = []
        self._stacks: list[StackRecord] = []
        self._linked = array("I")  # the stack of each tag since the last take
        self.tags = 0

    def add(self, texts: list[str]) -> int:
        """Gives its tag. In place of a frame, strace may say why it could not go on."""
        ids = [self._frame_ids.get(text) or self._new_frame(text) for text in texts[:_MOST_FRAMES]]
        key = array("I", filter(None, ids)).tobytes(), all(ids) and len(ids) == len(texts)
        if key not in self._stack_ids:
            self._stack_ids[key] = len(self._stack_ids) + 1
            self._stacks.append(StackRecord(len(self._stack_ids), *key))
        self._linked.append(self._stack_ids[key])
        self.tags += 1
        return self.tags

    def _new_frame(self, text: str) -> int:
        if len(text) > _LONGEST_FRAME or not (found := _FRAME(text)):
            return 0
        module, symbol, offset, file, line = found.groups("")
        identity = self._frame_ids[text] = len(self._frame_ids) + 1
        place = 0 if line else int(offset or "0", 16), _bytes(file), int(line or 0)
        self._frames.append(FrameRecord(identity, _bytes(symbol), _bytes(module), *place, False))
        return identity

    def take_new(self) -> Iterator[Sequence[Record]]:
        if count := len(self._linked):
            steps = array("I", [self.tags - count + 1]) + array("I", [1]) * (count - 1)
            yield from (self._frames, self._stacks)
            yield [StackLinks(steps.tobytes(), self._linked.tobytes())]
        self._frames, self._stacks, self._linked = [], [], array("I")
