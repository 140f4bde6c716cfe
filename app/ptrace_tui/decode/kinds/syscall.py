"""Decoding a syscall by its entry in the table."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ptrace_tui.decode import (  # noqa: F401  (they register their decoders)
    directories,
    filters,
    forms,
    mounts,
    siginfo,
)
from ptrace_tui.decode.arguments import getter
from ptrace_tui.decode.context import Context, Getter
from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.values import Value, word
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field, parse_fields
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Status
from ptrace_tui.store.parts import RowStretch, parts_of, stretches_between
from ptrace_tui.store.row import Row
from ptrace_tui.store.sections import tallies_of
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.syscall import Syscall

_OK, _NO_RESULT, _SYSCALL = int(Status.OK), int(Status.NO_RESULT), Kind.SYSCALL
_LOGGED = int(EventFlag.LOGGED)
_ERESTART_RESTARTBLOCK = 516
_ROWS_SEARCHED, _ROWS_AT_ONCE = 1 << 24, 1 << 16


@lru_cache(4096)
def _compile(syscall: Syscall, abi: Abi) -> tuple[list[tuple[str, Getter]], Getter]:
    *args, result = (getter(kind, site, syscall.file_arg) for site, kind in syscall.sites(abi))
    return list(zip(syscall.args, args, strict=True)), result


def _earlier(session: Session, row: Row) -> Iterator[tuple[Call, int]]:
    """The thread's rows before this one, with their results, latest first."""
    codes = [code for code, thread in enumerate(session.threads) if thread.tid == row.thread.tid]
    end = session.stop if row.unfinished else row.number
    for stretch in stretches_between(session, end - _ROWS_SEARCHED, end)[::-1]:
        cells = stretch.section and tallies_of(session, stretch.section, "by_thread")
        if cells and not np.isin(cells.columns.thread, codes).any():
            continue
        for stop in range(stretch.stop, stretch.start, -_ROWS_AT_ONCE):
            some = RowStretch(max(stretch.start, stop - _ROWS_AT_ONCE), stop)
            for recent, _, _ in list(parts_of(session, some))[::-1]:
                for place in np.flatnonzero(np.isin(recent.thread, codes))[::-1]:
                    yield session.calls[recent.call[place]], recent.result[place]


def _resumed(session: Session, row: Row) -> list[tuple[str, Value]]:
    """What a restart_syscall goes on with: its thread's last call, if that was interrupted."""
    for call, result in _earlier(session, row):
        if call.kind is not Kind.SYSCALL:
            continue
        if result != -_ERESTART_RESTARTBLOCK:
            break
        if call.name != row.call.name:
            return [("resuming", word(call.name))]
    return []


def _with_logged(
    names: list[str], values: dict[str, Value], fields: list[Field]
) -> list[tuple[str, Value]]:
    from ptrace_tui.decode.logged import logged_values  # slow to import

    values |= {names[arg]: value for arg, value in logged_values(fields).items() if names[arg:]}
    return [(name, values[name]) for name in names if name in values]


def context_of(session: Session, row: Row) -> Context:
    raw = row.raw
    fields = parse_fields(raw.payload) if raw.payload else []
    return Context(raw, (*raw.args, raw.result), fields, session.names, row.file, session.header)


def decode(session: Session, row: Row) -> Decoded:
    call, raw = row.call, row.raw
    assert call.syscall
    getters, result = _compile(call.syscall, call.abi)
    context = context_of(session, row)
    args = [(name, value) for name, get in getters if (value := get(context)) is not None]
    if raw.flags & _LOGGED and context.fields:
        args = _with_logged(list(call.syscall.args), dict(args), context.fields)
    if call.name == "restart_syscall":
        args = _resumed(session, row)
    if row.status == _OK:
        return Decoded(_SYSCALL, call.name, args, result(context), 0, row.unfinished, raw.flags)
    errno = 0 if row.status == _NO_RESULT else -raw.result
    return Decoded(_SYSCALL, call.name, args, None, errno, row.unfinished, raw.flags)
