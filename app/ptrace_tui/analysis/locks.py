"""Telling a lock from the other things that threads wait for on a futex."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls import futex


def are_locks(operations: NDArray[Any], values: NDArray[Any]) -> Mask:
    """From the second and third argument of futex."""
    commands = operations & futex.COMMAND
    found: Mask = (commands == futex.WAIT) & (values.astype(np.uint32) == futex.CONTENDED)
    return found | np.isin(commands, futex.PI_LOCKS)


def may_be_locks(operations: NDArray[Any], values: NDArray[Any]) -> Mask:
    """A condition variable's word counts its signals, and may happen to be a mutex's value."""
    with_deadline: Mask = (operations & futex.COMMAND == futex.WAIT_BITSET) & (
        values.astype(np.uint32) == futex.CONTENDED
    )
    return with_deadline | are_locks(operations, values)


def are_waits(operations: NDArray[Any]) -> Mask:
    return np.isin(operations & futex.COMMAND, futex.WAITS)
