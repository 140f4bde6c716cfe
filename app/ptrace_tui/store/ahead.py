"""Looking ahead in a session's file, to tell which chunks of rows need not be read on opening."""

import contextlib
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from ptrace_tui.format.digests import Digest, checksum_of
from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.records import End
from ptrace_tui.store.file import StoredFile

NEAR_ROWS = 300_000  # from the end; more than a section has
LAST_ROWS = 10_000  # of a long session that has ended, which are all that stay in memory
_DIGESTS_IN_SIGHT = 4


class Lookahead:
    def __init__(self, file: StoredFile) -> None:
        self._file = file
        self._frames: deque[Frame] = deque()
        self._chunks: deque[Frame] = deque()  # of rows, among those
        self._rows = 0
        self._digests: dict[int, Digest] = {}  # by the offset of their first chunk
        self.digest_in = lru_cache(_DIGESTS_IN_SIGHT)(self._read_digest)  # each is wanted twice

    @property
    def far(self) -> bool:
        """Whether many rows follow the frame that was last given."""
        return self._rows >= NEAR_ROWS

    @property
    def before_the_last(self) -> bool:
        """Whether the session's end is in sight, and its last rows are yet to be given."""
        return self._rows >= LAST_ROWS and self._frames[-1].kind == End.KIND

    def frames(self) -> Iterator[Frame]:
        """Those that have not been given yet."""
        fresh = self._file.new_frames()
        while True:
            while self._wants_more() and (frame := next(fresh, None)):
                self._add(frame)
            if not self._frames:
                return
            frame = self._frames.popleft()
            if self._chunks and frame is self._chunks[0]:
                self._rows -= self._chunks.popleft().rows
            self._file.taken = self._frames[0].offset if self._frames else None
            yield frame

    def _wants_more(self) -> bool:
        return not self._chunks or self._rows - self._chunks[0].rows < NEAR_ROWS

    def _add(self, frame: Frame) -> None:
        self._frames.append(frame)
        if frame.kind == EVENTS and frame.rows:
            self._chunks.append(frame)
            self._rows += frame.rows
        elif frame.kind == Digest.KIND:
            with contextlib.suppress(Damaged):  # it is told of when its turn comes
                digest = self.digest_in(frame)
                chunks = list(self._chunks)[-digest.chunks :]
                if 0 < digest.chunks == len(chunks) and checksum_of(chunks) == digest.checksum:
                    self._digests[chunks[0].offset] = digest

    def _read_digest(self, frame: Frame) -> Digest:
        return self._file.read.record(frame, Digest)

    def digest_from(self, frame: Frame) -> Digest | None:
        """That of the section which begins with this chunk. It is given once."""
        return self._digests.pop(frame.offset, None)
