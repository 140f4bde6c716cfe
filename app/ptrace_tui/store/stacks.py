"""The stacks of a session's rows. In a live session they arrive a little after the rows."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from operator import not_
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.faults import Fault
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stacks import LOST_TAG, FrameRecord, StackLinks, StackRecord
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.outline import Outline, outline_of, without_self_calls
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

NO_STACK = 0  # as an id
_FRAMES_MAX = 8192
_RUN_MAX = 1 << 16


def source_line(frames: Sequence[StackFrame]) -> str:
    """` (retry.c:41)` for the innermost of these, or nothing."""
    known = frames and frames[0].file and frames[0].line
    return f" ({frames[0].short_file}:{frames[0].line})" if known else ""


def _one_function(frames: Iterable[StackFrame]) -> list[StackFrame]:
    found = []
    for frame in frames:
        found.append(frame)
        if not frame.inlined:
            break
    return found


@dataclass(frozen=True, eq=False)
class Stack:
    id: int
    frames: list[StackFrame]  # innermost first
    remark: str  # why frames are missing, if any are

    @cached_property
    def folded(self) -> list[bool]:
        """For each frame, whether it is a runtime's own."""
        from ptrace_tui.store.code.folding import folded_away  # slow to import

        return folded_away(self.frames)

    @cached_property
    def _unfolded(self) -> list[StackFrame]:
        return list(compress(self.frames, map(not_, self.folded)))

    def shown(self, every_frame: bool) -> list[StackFrame]:
        """All of them, or those that are left once a runtime's own have folded away."""
        return self.frames if every_frame else self._unfolded

    @cached_property
    def _outline(self) -> Outline:
        return outline_of(self._unfolded)

    @cached_property
    def _whole_outline(self) -> Outline:
        return outline_of(self.frames)

    def outline(self, every_frame: bool) -> Outline:
        """As `shown`, with a line in place of a recursion's many frames."""
        return self._whole_outline if every_frame else self._outline

    @cached_property
    def functions(self) -> Outline:
        """As its folded outline, but an interpreted function that calls itself is there once."""
        return outline_of(without_self_calls(self._unfolded))

    @cached_property
    def of_minor_fault(self) -> "Stack":
        return replace(self, remark="the callers of a minor fault are recorded with -k")

    @property
    def look(self) -> Hashable:
        """Equal for stacks that differ only in frames that fold away."""
        return *self._unfolded, self.remark

    def lines(self, every_frame: bool) -> list[str]:
        """For text: its outline, or one for each of all its frames."""
        return [frame.text for frame in self.frames] if every_frame else [*self._lines]

    @cached_property
    def _lines(self) -> list[str]:
        return [line.text for line in self._outline]

    def json(self) -> list[dict[str, Any]]:
        pairs = zip(self.frames, self.folded, strict=True)
        return [frame.json() | {"folded": folded} for frame, folded in pairs]

    @cached_property
    def _own(self) -> tuple[bool, set[StackFrame]]:
        from ptrace_tui.store.code.owners import Owner, own_among  # slow to import

        nearest, frames = own_among(self._unfolded)
        return nearest >= Owner.SYSTEM, frames

    @cached_property
    def _own_depth(self) -> int:
        return next((d for d, frame in enumerate(self._unfolded) if frame in self._own[1]), 0)

    @property
    def only_system(self) -> bool:
        """It has no frame but those of the kernel and the C library."""
        return self._own[0]

    def own_callers(self) -> Iterator[StackFrame]:
        """All the frames of the user's own code, or failing that, of what comes nearest to it."""
        return filter(self._own[1].__contains__, self._unfolded)

    @property
    def own_frame(self) -> StackFrame | None:
        """The innermost of those."""
        return self._unfolded[self._own_depth] if self.frames else None

    def below_own(self) -> list[StackFrame]:
        """What that frame had called, down to the kernel."""
        return [frame for frame in self._unfolded[: self._own_depth] if not frame.in_kernel]

    def user_frames(self) -> list[StackFrame]:
        """The innermost function shown outside the kernel, after those that are inlined into it."""
        return _one_function(frame for frame in self._unfolded if not frame.in_kernel)

    def own_frames(self) -> list[StackFrame]:
        """The user's innermost function, after those of the user's that are inlined into it."""
        function = _one_function(islice(self._unfolded, self._own_depth, None))
        return [frame for frame in function if frame in self._own[1]]

    def own_function(self) -> str:
        """Its name. One that was stripped goes by the nearest caller that has one."""
        if not (frames := self.own_frames()):
            return ""
        if frames[-1].symbol:
            return frames[-1].function
        named = next((f for f in self.own_callers() if f.symbol and not f.inlined), None)
        return frames[-1].function + (f" under {named.function}" if named else "")


def first_alike(stacks: Iterable[Stack]) -> dict[int, int]:
    """By each one's id, that of the first which looks the same."""
    firsts: dict[Hashable, int] = {}
    return {stack.id: firsts.setdefault(stack.look, stack.id) for stack in stacks}


_CUT = "some frames could not be unwound"
_NONE = Stack(NO_STACK, [], "")
_LOST = Stack(NO_STACK, [], "the stack was lost")
_PENDING = Stack(NO_STACK, [], "the stack is being unwound")


def _numbers(data: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(data, "<u4", len(data) // 4)


class _Index:
    """Tags are held as sorted runs, which in a recorded session hardly overlap."""

    def __init__(self) -> None:
        self.stacks: dict[int, Stack] = {}
        self._frames: dict[int, StackFrame] = {}
        self._runs: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._bounds = np.empty((0, 2), np.int64)
        self._taken = [0, 0, 0]
        self._chunks_seen = 0
        self._lock = threading.Lock()

    def _update(self, session: Session) -> None:
        if self._chunks_seen == (chunks := len(session.file.side_frames)):
            return
        self._chunks_seen = chunks
        # In the reverse of the order of writing, so that whatever is referred to is there.
        links, stacks = session.file.records(StackLinks), session.file.records(StackRecord)
        frames = session.file.records(FrameRecord)
        for f in frames[self._taken[0] :]:
            self._frames[f.id] = StackFrame(
                f.symbol, f.module, f.file, f.line, f.offset, f.inlined, f.language
            )
        for stack in stacks[self._taken[1] :]:
            self._add_stack(stack, session.most_frames or _FRAMES_MAX)
        for link in links[self._taken[2] :]:
            self._add_run(np.cumsum(_numbers(link.steps), dtype=np.uint32), _numbers(link.stacks))
        self._taken = [len(frames), len(stacks), len(links)]
        self._bounds = np.array([(tags[0], tags[-1]) for tags, _ in self._runs]).reshape(-1, 2)

    def _add_stack(self, record: StackRecord, most: int) -> None:
        ids = _numbers(record.frames)[: min(most, _FRAMES_MAX)].tolist()
        if record.id > NO_STACK and all(map(self._frames.__contains__, ids)):
            frames = list(map(self._frames.__getitem__, ids))
            whole = record.complete and len(record.frames) == 4 * len(ids)
            remark = (
                "" if whole else "cut at --max-stack" if len(ids) == most < _FRAMES_MAX else _CUT
            )
            self.stacks[record.id] = Stack(record.id, frames, remark)

    def _add_run(self, tags: NDArray[Any], ids: NDArray[Any]) -> None:
        if not len(tags) or len(tags) != len(ids):
            return
        if self._runs and len(self._runs[-1][0]) < _RUN_MAX:
            earlier_tags, earlier_ids = self._runs.pop()
            tags, ids = np.append(earlier_tags, tags), np.append(earlier_ids, ids)
        order = np.argsort(tags, kind="stable")
        self._runs.append((tags[order], ids[order]))

    def ids(self, session: Session, tags: NDArray[Any]) -> NDArray[np.uint32]:
        found = np.zeros(len(tags), np.uint32)
        if not len(real := tags[_has_snapshot(tags)]):
            return found
        with self._lock:
            self._update(session)
            near = (self._bounds[:, 0] <= real.max()) & (self._bounds[:, 1] >= real.min())
            for run in np.flatnonzero(near).tolist():
                known, ids = self._runs[run]
                places = np.minimum(known.searchsorted(tags), len(known) - 1)
                np.copyto(found, ids[places], where=known[places] == tags)
        return found

    def id(self, session: Session, tag: int) -> int:
        """As `ids`, for one tag, without the cost of arrays."""
        with self._lock:
            self._update(session)
            for known, ids in reversed(self._runs):
                if known[0] <= tag <= known[-1]:
                    place = known.searchsorted(np.uint32(tag))
                    if known[place] == tag:
                        return int(ids[place])
        return NO_STACK

    def frames(self, session: Session) -> list[StackFrame]:
        with self._lock:
            self._update(session)
            return list(self._frames.values())

    def all(self, session: Session) -> dict[int, Stack]:
        with self._lock:
            self._update(session)
            return dict(self.stacks)


_indexes: WeakKeyDictionary[Session, _Index] = WeakKeyDictionary()


def _index(session: Session) -> _Index:
    return _indexes.get(session) or _indexes.setdefault(session, _Index())


def _has_snapshot(tags: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((tags != 0) & (tags != LOST_TAG))


def _tags(session: Session, start: int, stop: int) -> Iterator[tuple[int, NDArray[Any]]]:
    """The tags of some rows, chunk by chunk, each with the number of its first row."""
    while start < stop:
        chunk = session.file.chunk_of(start)
        yield start, session.events(chunk)["tag"][start - chunk.start : stop - chunk.start]
        start = chunk.stop


def has_stacks(session: Session) -> bool:
    """Whether it was recorded with -k."""
    return bool(session.header.options.get("stacks"))


def has_any_stacks(session: Session) -> bool:
    """Without -k, samples have them, and calls that waited under --sample, and page faults."""
    options = session.header.options
    sampled = options.get("sample") or session.scheduling.sample_period_ns
    return bool(sampled or options.get("faults")) or has_stacks(session)


def stack_for(session: Session, row: Row) -> Stack:
    if row.raw.tag in (0, LOST_TAG):
        return _LOST if row.raw.tag else _NONE
    index, ended = _index(session), session.end
    stack = index.stacks.get(index.id(session, row.raw.tag), _LOST if ended else _PENDING)
    is_minor_fault = row.call.kind is Kind.FAULT and row.call.number == Fault.MINOR
    if is_minor_fault and stack.frames and not has_stacks(session):
        return stack.of_minor_fault
    return stack


def stack_lines(session: Session, row: Row, every_frame: bool = False) -> list[str]:
    """A line for each frame, and one in brackets if any are missing."""
    stack = stack_for(session, row)
    remark = _LOST.remark if stack is _PENDING else stack.remark
    return stack.lines(every_frame) + ([f"[{remark}]"] if remark else [])


def all_stacks(session: Session) -> dict[int, Stack]:
    """By id."""
    return _index(session).all(session)


def known_frames(session: Session) -> list[StackFrame]:
    """Those of all its stacks, once each."""
    return _index(session).frames(session)


def stack_ids(session: Session, start: int, stop: int) -> NDArray[np.uint32]:
    """The id of each row's stack, or NO_STACK. Rows with equal stacks have equal ids."""
    found = np.zeros(stop - start, np.uint32)
    for first, tags in _tags(session, start, stop if has_any_stacks(session) else start):
        found[first - start :][: len(tags)] = _index(session).ids(session, tags)
    return found


def ids_of_tags(session: Session, tags: NDArray[Any]) -> NDArray[np.uint32]:
    return _index(session).ids(session, tags.astype(np.uint32))


def settled_stop(session: Session, start: int) -> int:
    """The first row from `start` on whose stack is still to come; else the end of the rows.

    A session that was cut short never settles: once its source is done, take every row.
    """
    stop = session.stop
    if session.end or not has_any_stacks(session):
        return stop
    for first, tags in _tags(session, max(start, session.resident.start), stop):
        waiting = _has_snapshot(tags) & (_index(session).ids(session, tags) == NO_STACK)
        if waiting.any():
            return first + int(waiting.argmax())
    return stop
