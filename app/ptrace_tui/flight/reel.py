"""The recent past, as the chunks that the collector sent."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ptrace_tui.flight.carry import carried
from ptrace_tui.flight.memory import memory_session
from ptrace_tui.format.catches import Tick
from ptrace_tui.format.digests import DIGEST_KINDS
from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.header import Header
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.records import Name
from ptrace_tui.format.snapshot import FoundProcess
from ptrace_tui.format.stacks import FrameRecord, SourceRecord, StackRecord
from ptrace_tui.format.stints import SwitchedOn
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.format.writer import encode_records

# The collector sends each of these once, and they grow with a program's code, not with time.
_LASTING = {
    kind.KIND
    for kind in (
        *(FrameRecord, StackRecord, SourceRecord, Probe, Tracepoint),
        *(SwitchedOn, FoundProcess, LeftOut),
    )
}
_OF_ROWS = EVENTS, *DIGEST_KINDS
_RENEWALS_KEPT = 2  # the second is for calls that had begun, and were not yet seen blocked
_LEAST_SEGMENTS = 16  # that the size limit is shared among


class SentChunk(NamedTuple):
    kind: str
    data: bytes


@dataclass
class _Segment:
    start_ns: int
    renewal: int
    chunks: list[SentChunk] = field(default_factory=list)
    size: int = 0


class Reel:
    """Segments of a few seconds. What the oldest leaves behind is carried in front of the rest."""

    def __init__(self, most_bytes: int) -> None:
        self.header = Header()
        self.size = 0
        self._most_bytes = most_bytes
        self._segments = deque([_Segment(0, 0)])
        self._lasting: list[bytes] = []
        self._names: deque[tuple[int, bytes]] = deque()  # of segments that have gone, by renewal
        self._carried: list[bytes] = []

    @property
    def start_ns(self) -> int:
        """It has every row since."""
        return self._segments[0].start_ns

    def add(self, chunk: SentChunk) -> None:
        if chunk.kind in _LASTING:
            self._lasting.append(chunk.data)
            return
        self._segments[-1].chunks.append(chunk)
        self._segments[-1].size += len(chunk.data)
        self.size += len(chunk.data)

    def tick(self, tick: Tick) -> None:
        last = self._segments[-1]
        if tick.renewed or last.size > self._most_bytes // _LEAST_SEGMENTS:
            self._segments.append(_Segment(tick.time_ns, last.renewal + tick.renewed))

    def is_overfull(self, share: float = 1) -> bool:
        return self.size > self._most_bytes * share

    def let_go(self, before_ns: int) -> None:
        """Of what ended before then, and of more if it is over its size."""
        segments = self._segments
        while len(segments) > 1 and (segments[1].start_ns <= before_ns or self.is_overfull()):
            oldest = segments.popleft()
            self.size -= oldest.size
            besides = (data for kind, data in oldest.chunks if kind not in _OF_ROWS)
            with memory_session([*self._before(), *besides]) as session:
                self._carried = list(carried(session))
            names = (data for kind, data in oldest.chunks if kind == Name.KIND)
            self._names += ((oldest.renewal, data) for data in names)
            while self._names and self._names[0][0] < segments[0].renewal - _RENEWALS_KEPT:
                self._names.popleft()

    def _before(self) -> Iterator[bytes]:
        yield from (data for _, data in self._names)
        yield from self._carried

    def chunks(self, *, rows: bool = True) -> list[bytes]:
        """Those of a session. Without rows, of one that begins now, as an attach does."""
        whole = rows and not self.start_ns
        header = self.header if whole else dataclasses.replace(self.header, command=[])
        held = (chunk for segment in self._segments for chunk in segment.chunks)
        return [
            *encode_records(header.to_records()),
            *self._lasting,
            *self._before(),
            *(data for kind, data in held if rows or kind not in _OF_ROWS),
        ]
