"""Copying the stacks that some rows have, and no others, to another session."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.stacks import LOST_TAG, FrameRecord, SourceRecord, StackLinks, StackRecord
from ptrace_tui.format.writer import encode_records
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import NO_STACK, ids_of_tags


class StackCopy:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.missing = 0  # tags whose stacks have not come

    # Each is taken out of these as it is copied.

    @cached_property
    def _stacks(self) -> dict[int, StackRecord]:
        return {stack.id: stack for stack in self._session.file.records(StackRecord)}

    @cached_property
    def _frames(self) -> dict[int, FrameRecord]:
        return {frame.id: frame for frame in self._session.file.records(FrameRecord)}

    @cached_property
    def _sources(self) -> dict[bytes, list[SourceRecord]]:
        found: dict[bytes, list[SourceRecord]] = {}
        for source in self._session.file.records(SourceRecord):
            found.setdefault(source.file, []).append(source)
        return found

    def of_tags(self, tags: NDArray[Any]) -> Iterator[bytes]:
        tags = np.unique(tags[(tags != 0) & (tags != LOST_TAG)]).astype("<u4")
        ids = ids_of_tags(self._session, tags)
        self.missing += int(np.count_nonzero(ids == NO_STACK))
        tags, ids = tags[ids != NO_STACK], ids[ids != NO_STACK]
        if not len(tags):
            return
        stacks = [self._stacks.pop(n) for n in np.unique(ids).tolist() if n in self._stacks]
        packed = b"".join(stack.frames[: len(stack.frames) // 4 * 4] for stack in stacks)
        used = np.unique(np.frombuffer(packed, "<u4")).tolist()
        frames = [self._frames.pop(n) for n in used if n in self._frames]
        yield from encode_records([s for f in frames for s in self._sources.pop(f.file, ())])
        yield from encode_records(frames)
        yield from encode_records(stacks)
        steps = np.diff(tags, prepend=np.uint32(0)).astype("<u4")
        yield from encode_records([StackLinks(steps.tobytes(), ids.astype("<u4").tobytes())])
