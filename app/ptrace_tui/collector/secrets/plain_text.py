"""Masking the rows of a trace that records plain text.

A secret that came through TLS is often passed on in the clear, to an upstream or a terminal, so
the buffers and the command lines of all other rows are masked too.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from ptrace_tui.collector.secrets.credentials import SIGNS, mask_credentials
from ptrace_tui.format import tls
from ptrace_tui.format.columns import ARGS
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field, pack_fields, parse_fields
from ptrace_tui.syscalls.plan import Part

_MOST_STREAMS = 20_000
_MOST_CARRIED = 32 << 20  # bytes, of them all
_MASKED_PARTS = Part.DATA, Part.ARGV, Part.ENVIRONMENT


def _masked_fields(fields: list[Field], carried: bytes) -> tuple[list[Field], bytes]:
    masked = []
    for field in fields:
        if field.part in _MASKED_PARTS:
            data, carried = mask_credentials(field.data, carried)
            carried = b"" if field.flags & CUT else carried
            masked.append(field._replace(data=data))
        else:
            carried = b"" if field.part == Part.VECTOR else carried
            masked.append(field)
    return masked, carried


class PlainTextMask:
    def __init__(self) -> None:
        self._carried: dict[tuple[int, int], bytes] = {}  # by stream and direction, oldest first
        self._carried_bytes = 0

    def _remember(self, key: tuple[int, int], carried: bytes) -> None:
        self._carried[key] = carried
        self._carried_bytes += len(carried)
        while len(self._carried) > _MOST_STREAMS or self._carried_bytes > _MOST_CARRIED:
            self._carried_bytes -= len(self._carried.pop(next(iter(self._carried))))

    def _changes(self, events: Events) -> Iterator[tuple[int, bytes]]:
        is_plain = events["kind"] == Kind.TLS.value
        suspect = pc.match_substring_regex(events.payload, SIGNS).to_numpy(zero_copy_only=False)
        rows = np.flatnonzero(is_plain | suspect)
        streams = np.where(is_plain, events[ARGS[tls.STREAM_ARG]], 0)[rows].tolist()
        payloads = events.payload.take(rows).to_numpy(zero_copy_only=False).tolist()
        numbers = events["number"][rows].tolist()
        for row, stream, number, payload in zip(
            rows.tolist(), streams, numbers, payloads, strict=True
        ):
            key = stream, stream and tls.TLS_FUNCTIONS[number].sends
            carried = self._carried.pop(key, b"")
            self._carried_bytes -= len(carried)
            fields = parse_fields(payload)
            masked, carried = _masked_fields(fields, carried)
            if stream:
                self._remember(key, carried)
            if masked != fields:
                yield row, pack_fields(masked)

    def apply(self, events: Events) -> Events:
        return events.with_payloads(dict(self._changes(events)))
