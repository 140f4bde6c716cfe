"""Finding what happened last before a time, among the events of many owners at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Places

Times = NDArray[np.int64]
LONG_AGO = -(2**60)


def _keys(owners: NDArray[Any], times: NDArray[Any]) -> NDArray[np.complex128]:
    """numpy orders complex numbers as pairs. They hold nanoseconds exactly for 100 days."""
    keys = np.empty(len(owners), np.complex128)
    keys.real, keys.imag = owners, times
    return keys


def in_order(owners: NDArray[Any], times: NDArray[Any]) -> Places:
    """By owner, then by time. It is quickest if each owner's times are nearly in order."""
    small = owners.max(initial=0) < 1 << 16  # numpy sorts 16 bits by radix
    order = np.argsort(owners.astype(np.uint16) if small else owners, kind="stable")
    owners, times = owners[order], times[order]
    if ((times[1:] < times[:-1]) & (owners[1:] == owners[:-1])).any():
        return order[np.argsort(_keys(owners, times), kind="stable")]
    return order


class Moments:
    def __init__(self, owners: NDArray[Any], times: NDArray[Any]) -> None:
        """They are sorted by owner, then by time."""
        self._keys = _keys(owners, times)
        self._owners = np.append(owners, -1)

    def count(self, owners: NDArray[Any], times: NDArray[Any]) -> Places:
        """How many come up to each of these, those of lower owners too."""
        return self._keys.searchsorted(_keys(owners, times), "right")

    def last(self, owners: NDArray[Any], times: NDArray[Any]) -> Places:
        """The index of each owner's last one up to that time, or -1."""
        found = self.count(owners, times) - 1
        return np.where(self._owners[found] == owners, found, -1)
