"""Telling a lock from the other things that threads wait for on a futex."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Mask

_COMMAND = 0x7F
_WAIT, _LOCK_PI, _WAIT_BITSET, _LOCK_PI2 = 0, 6, 9, 13
_CONTENDED = 2  # the word of a mutex for which somebody waits, in glibc, Rust, Go and others


def are_locks(operations: NDArray[Any], values: NDArray[Any]) -> Mask:
    """From the second and third argument of futex."""
    commands = operations & _COMMAND
    found: Mask = (commands == _WAIT) & (values.astype(np.uint32) == _CONTENDED)
    return found | np.isin(commands, (_LOCK_PI, _LOCK_PI2))


def may_be_locks(operations: NDArray[Any], values: NDArray[Any]) -> Mask:
    """A condition variable's word counts its signals, and may happen to be a mutex's value."""
    with_deadline: Mask = (operations & _COMMAND == _WAIT_BITSET) & (
        values.astype(np.uint32) == _CONTENDED
    )
    return with_deadline | are_locks(operations, values)


def are_waits(operations: NDArray[Any]) -> Mask:
    return np.isin(operations & _COMMAND, (_WAIT, _LOCK_PI, _WAIT_BITSET, _LOCK_PI2))
