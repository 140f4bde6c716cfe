"""What the syscall table says of each row of a chunk, as columns."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import ARGS
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.tls import DESCRIPTOR_ARG
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Flow
from ptrace_tui.syscalls.plan import RESULT_ARG, Trait
from ptrace_tui.syscalls.roles import Roles, roles, selectors

NONE = -1


class _OfCall(NamedTuple):
    """Most are positions of arguments, or NONE."""

    returns: int = False
    can_fail: int = False
    opens: int = False  # its file is the one that it returns
    names_more: int = False  # its payload may name files
    fd: int = NONE
    directory: int = NONE  # may be CWD_ARG
    path: int = NONE
    second_directory: int = NONE
    second_path: int = NONE
    open_how: int = NONE
    array: int = NONE  # holds the arguments of the call that this one stands for
    flow: int = 0
    either_end: int = NONE
    bytes_moved: int = NONE
    counts_messages: int = False
    message_flags: int = NONE  # a place in `array`, if there is one


def _position(arg: int | None) -> int:
    return NONE if arg is None else arg


def _flow(found: Roles) -> int:
    """A row's own file is that of its first descriptor."""
    if found.source is not None and found.destination is not None:
        return Flow.COPY | (Flow.IN if found.source < found.destination else Flow.OUT)
    if found.source is not None:
        return Flow.IN
    return 0 if found.destination is None else Flow.OUT


@lru_cache(4096)
def _of_call(call: Call, selector: int) -> _OfCall:
    syscall = call.syscall
    if call.kind is Kind.TLS:
        return _OfCall(returns=True, fd=DESCRIPTOR_ARG)
    if not syscall:
        return _OfCall(returns=call.about.is_call)
    found = roles(syscall, call.abi, [selector] * len(ARGS))
    own = roles(found.inner, call.abi) if found.inner else found
    first, second, *_ = *found.paths, (NONE, NONE), (NONE, NONE)
    return _OfCall(
        returns=True,
        can_fail=not syscall.traits & Trait.RESTORES_REGISTERS,
        opens=syscall.returns_fd and (syscall.fd_arg is None or bool(found.paths)),
        names_more=own.data is None or (own.message_flags, own.either_end) != (None, None),
        fd=_position(syscall.fd_arg),
        directory=first[0],
        path=first[1],
        second_directory=second[0],
        second_path=second[1],
        open_how=list(syscall.args).index("how") if call.name == "openat2" else NONE,
        array=len(syscall.args) - 1 if found.inner else NONE,
        flow=_flow(own),
        either_end=_position(own.either_end),
        bytes_moved=_position(own.bytes_moved),
        counts_messages=own.counts_messages,
        message_flags=_position(own.message_flags),
    )


@lru_cache(4096)
def _multiplexer(call: Call) -> int:
    """The argument that says which call this one stands for, or NONE."""
    if call.syscall and call.name == "socketcall":
        return selectors(call.syscall)[0][0]
    return NONE


class CallFacts:
    """`facts["path"]` has that member of _OfCall for each row."""

    def __init__(self, events: Events, calls: list[Call], which: NDArray[Any]) -> None:
        self._events = events
        of_calls = [_of_call(call, 0) for call in calls]
        for index, call in enumerate(calls):
            if (arg := _multiplexer(call)) != NONE:
                rows = np.flatnonzero(which == index)
                values, inverse = distinct(events[ARGS[arg]][rows] & 0xFF)
                which = which.copy()
                which[rows] = len(of_calls) + inverse
                of_calls += [_of_call(call, value) for value in values]
        table = np.array(of_calls, np.int8).reshape(-1, len(_OfCall._fields)).T
        self._table = dict(zip(_OfCall._fields, table, strict=True))
        self._which = which

    def __getitem__(self, name: str) -> NDArray[np.int8]:
        return self.of(name, slice(None))

    def of(self, name: str, rows: NDArray[Any] | slice) -> NDArray[np.int8]:
        found: NDArray[np.int8] = self._table[name].take(self._which[rows])
        return found

    def having(self, name: str) -> NDArray[np.intp]:
        """The rows that have this argument."""
        has = self._table[name] != NONE
        return np.flatnonzero(has.take(self._which)) if has.any() else np.empty(0, np.intp)

    def argument(
        self, name: str, rows: NDArray[Any] | slice, default: int = 0
    ) -> NDArray[np.int64]:
        """The value of this argument in these rows."""
        positions = self.of(name, rows)
        found = np.full(len(positions), default, np.int64)
        for position in set(self._table[name].tolist()) & set(range(RESULT_ARG + 1)):
            column = self._events["result" if position == RESULT_ARG else ARGS[position]]
            np.putmask(found, positions == position, column[rows].view(np.int64))
        return found
