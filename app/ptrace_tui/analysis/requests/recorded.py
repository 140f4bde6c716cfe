"""Reading the bytes of requests and replies from the session."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ptrace_tui.requests.payloads import bytes_at, stretches_of
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.session import Session
from ptrace_tui.wire.request import BYTES_SHOWN

_HELD_IN_MEMORY = 64 << 20

Place = tuple[int, int, int]  # a row, an offset among the bytes that it moved, and a size


def places_of(table: RequestTable) -> Iterator[tuple[list[Place], list[Place]]]:
    """Of each request and of its reply."""
    firsts = (
        zip(
            *(table[f"{side}_{name}"].tolist() for name in ("row", "offset", "first_size")),
            strict=True,
        )
        for side in ("asked", "reply")
    )
    for asked, reply, further in zip(*firsts, table.further.tolist(), strict=True):
        asked_further, reply_further = further or ((), ())
        yield (
            [asked, *asked_further] if asked[0] >= 0 else [],
            [reply, *reply_further] if reply[0] >= 0 else [],
        )


class Recorded:
    """The session is read once, in its own order, whatever the order in which the bytes are
    wanted; what does not fit in memory waits in a temporary file."""

    def __init__(
        self, session: Session, places: list[Place], dropped: Mapping[Place, bytes]
    ) -> None:
        self._dropped = dropped
        first_row = session.columns.start
        wanted = sorted({place for place in places if place[0] >= first_row})
        self._indexes = {place: index for index, place in enumerate(wanted)}
        self._spool = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        sizes = map(self._spool.write, self._read(session, wanted))
        self._bounds: list[int] = np.cumsum([0, *sizes]).tolist()

    @staticmethod
    def _read(session: Session, places: list[Place]) -> Iterator[bytes]:
        for part, events, within in session.stored(np.array([row for row, _, _ in places])):
            payloads: list[Any] = events.payload.take(within).to_pylist()
            rows = zip(places[part], payloads, events["abi"][within].tolist(), strict=True)
            for (_, offset, size), payload, abi in rows:
                yield bytes_at(stretches_of(payload, abi, offset + size), offset, size)

    def at(self, place: Place) -> bytes:
        if (index := self._indexes.get(place)) is None:
            return self._dropped.get(place, b"")
        self._spool.seek(self._bounds[index], os.SEEK_SET)
        return self._spool.read(self._bounds[index + 1] - self._bounds[index])

    def joined(self, places: list[Place]) -> bytes:
        """Their start, with nothing left out in the middle."""
        data = b""
        for place in places:
            data += (part := self.at(place))
            if len(part) < place[2] or len(data) >= BYTES_SHOWN:
                break
        return data

    def close(self) -> None:
        self._spool.close()
