"""The bytes that calls moved. A copy between two descriptors is a transfer on each of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Columns, Flow
from ptrace_tui.store.files import Files


class Transfers(NamedTuple):
    """In the order of their rows."""

    places: NDArray[np.intp]
    file: NDArray[np.uint32]
    sent: NDArray[np.bool_]
    size: NDArray[np.int64]
    more: NDArray[np.bool_]  # it moved more than `size`, but how much was not recorded
    far: NDArray[np.bool_]  # this is not the row's own file

    def where(self, chosen: NDArray[Any]) -> "Transfers":
        return Transfers._make(column[chosen] for column in self)


def transfers_of(files: Files, columns: Columns, places: NDArray[np.intp]) -> Transfers:
    """Of these rising rows, whether or not they moved anything."""
    far = np.zeros(len(places), bool)
    if (copies := columns.flow[places] & Flow.COPY.value != 0).any():
        places = np.repeat(places, 1 + copies)
        far = np.diff(places, prepend=-1) == 0
    flow, file = columns.flow[places], columns.file[places]
    file[far] = files.sets.firsts(columns.others[places[far]])
    sent = (flow & Flow.OUT.value != 0) != far
    return Transfers(places, file, sent, columns.moved(places), flow & Flow.MORE.value != 0, far)


def transfers(files: Files, columns: Columns) -> Transfers:
    """All that moved something."""
    moved = (columns.total > 0) | (columns.flow & int(Flow.RESULT | Flow.MORE) != 0)
    return transfers_of(files, columns, np.flatnonzero(moved))
