"""The descriptors that a row's arguments are, or lead to."""

from collections.abc import Iterable, Iterator

from ptrace_tui.decode.kinds.syscall import decode
from ptrace_tui.decode.values import NamedFd, Value
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import RESULT_ARG


def _within(value: Value) -> Iterator[NamedFd]:
    if isinstance(value, NamedFd) and value.number >= 0:
        yield value
    for _, child in value.children():
        yield from _within(child)


def descriptors_at(session: Session, row: Row, positions: Iterable[int]) -> list[NamedFd]:
    """Those at some positions of a syscall's row, such as its roles' `made` or `waited_on`."""
    assert row.call.syscall
    event = decode(session, row)
    names, shown = list(row.call.syscall.args), dict(event.args)
    values = (event.result if arg == RESULT_ARG else shown.get(names[arg]) for arg in positions)
    return [found for value in values if value for found in _within(value)]
