"""A decoded row as typed values: what JSON and the exports have in common."""

import json
from typing import Any, NamedTuple

from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import Constant, ForeignId, Value, json_object, richest
from ptrace_tui.escape import unicode
from ptrace_tui.format.kinds import KINDS, Kind
from ptrace_tui.report.loss import loss_sentence
from ptrace_tui.store.columns import Status
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.errnos import errno_name

# All but ASCII is escaped, so that the output is as safe on a terminal as the text is.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_OK, _FAILED = int(Status.OK), int(Status.FAILED)


class RowValues(NamedTuple):
    type: str
    name: str
    args: str  # a JSON object
    ret: Any  # a number or None; for a probe, whatever its type is in JSON
    errno: str | None
    file: str | None
    text: str
    truncated: list[str]  # the arguments of which only a part was recorded
    ret_decoded: Any = None  # a result's names, or its id in our PID namespace


def decoded_result(result: Value | None) -> Any:
    rich = result and richest(result)
    return rich.json() if isinstance(rich, Constant | ForeignId) else None


def values_of(session: Session, row: Row, *, with_args: bool = True) -> RowValues:
    event, raw = decode(session, row), row.raw
    kind = KINDS[event.kind].type
    ret: Any = raw.result if row.status == _OK else -1 if row.status == _FAILED else None
    if kind == "probe":
        ret = event.result.json() if event.result else None
    return RowValues(
        kind,
        event.name,
        to_json(json_object(event.args)) if with_args else "",
        ret,
        errno_name(event.errno) if event.errno else None,
        unicode(row.file) or None,
        loss_sentence(*raw.args[:2]) if kind == "lost" else event.text(full=True),
        event.truncated(row.file) if with_args else [],
        decoded_result(event.result) if event.kind is Kind.SYSCALL else None,
    )


def who_of(row: Row) -> tuple[int | None, int | None, str | None]:
    """Its pid, tid and name, as far as a log shows them."""
    thread, comm = row.thread, unicode(row.thread.comm)
    if row.is_logged:
        return thread.pid or None, thread.tid or None, comm or None
    return thread.pid, thread.tid, comm
