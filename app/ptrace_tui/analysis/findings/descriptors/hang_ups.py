"""When an epoll set said that the other end of a descriptor had gone."""

import select
from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.findings.calls import by_call, payloads, position_of
from ptrace_tui.analysis.findings.descriptors.tables import NONE, Tables
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.format.payload import gather
from ptrace_tui.syscalls.families.polling import EpollEvent, ReadyEvents
from ptrace_tui.syscalls.plan import Part

_GONE = select.EPOLLHUP | select.EPOLLRDHUP | select.EPOLLERR
_DATA_SIZE = 8  # the last member of struct epoll_event, however that is packed


def _events(
    scope: Scope, tables: Tables, places: Places, bits: int
) -> Iterator[tuple[int, object]]:
    """Each epoll_event that has any of some bits: its row, and its set together with its `data`."""
    for call, some in by_call(scope, places):
        assert call.syscall
        size = EpollEvent.size_at(call.syscall.sites(call.abi)[0][0])
        arg = position_of(call, ReadyEvents) or len(call.syscall.args) - 1
        for fields in payloads(scope, some):
            arrays = fields.where((fields.part == Part.STRUCT) & (fields.arg == arg))
            counts = (arrays.stop - arrays.start) // size
            array = np.repeat(np.arange(len(counts)), counts)
            at = (
                arrays.start[array]
                + (np.arange(len(array)) - (counts.cumsum() - counts)[array]) * size
            )
            wanted = gather(arrays.data, at, np.uint32) & bits != 0
            rows = arrays.row[array[wanted]]
            data = gather(arrays.data, at[wanted] + size - _DATA_SIZE, np.uint64)
            whose = tables.at(rows).tolist(), scope.columns.fd[rows].tolist(), data.tolist()
            yield from zip(rows.tolist(), zip(*whose, strict=True), strict=True)


def last_hang_ups(scope: Scope, tables: Tables, watches: Places) -> Places:
    """For rising rows of epoll_ctl, the last row that reported a hang-up under their `data`."""
    found = np.full(len(watches), NONE)
    if not len(watches):
        return found
    waits = np.flatnonzero(scope.calls_that(lambda call: position_of(call, ReadyEvents)))
    waits = waits[(waits > watches[0]) & (scope.columns.result[waits] > 0)]
    reported = {key: place for place, key in _events(scope, tables, waits, _GONE)}
    for place, key in _events(scope, tables, watches, 2**32 - 1):
        found[np.searchsorted(watches, place)] = reported.get(key, NONE)
    return found
