"""Rows that were not recorded."""

from ptrace_tui.decode.decoded import Decoded, notice
from ptrace_tui.decode.values import Number
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


def decode(session: Session, row: Row) -> Decoded:
    calls, other, *_ = row.raw.args
    return notice(row, {"count": Number(calls, keep_zero=True), "other": Number(other)})
