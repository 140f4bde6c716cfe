"""The calls of a group of rows as text and as JSON."""

from json.encoder import encode_basestring_ascii as json_string

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.values import Value, is_partial_name
from ptrace_tui.escape import unicode
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.bulk.columns import Piece, decimal, joined, listed, varied
from ptrace_tui.report.bulk.groups import CallGroup
from ptrace_tui.report.bulk.members import (
    Members,
    Wanted,
    arguments,
    names_after,
    results,
    where_cut,
)
from ptrace_tui.report.bulk.values import GroupValues
from ptrace_tui.report.values import decoded_result, to_json
from ptrace_tui.spans import plain
from ptrace_tui.store.columns import Status
from ptrace_tui.syscalls.errnos import errno_name


def _head(rows: CallGroup, members: Members) -> list[Piece]:
    return [f"{rows.call.name}(", *listed(members.line, ", ", len(rows)), ")"]


def _no_result(errno: int) -> str:
    return plain(Decoded(Kind.SYSCALL, "", [], None, errno).outcome())


def _tail(rows: CallGroup, returned: GroupValues | None, full: bool) -> list[Piece]:
    if returned:
        shown = returned.each.shown(lambda one: f" = {one.text(full)}" if one else _no_result(0))
        return [shown, names_after(returned)]
    if rows.status == Status.NO_RESULT:
        return [_no_result(0)]
    return [varied(-rows["result"]).shown(_no_result)]


def _returned(rows: CallGroup) -> GroupValues | None:
    return results(rows) if rows.status == Status.OK else None


def call_text(rows: CallGroup, full: bool) -> tuple[list[Piece], list[Piece]]:
    """`name(args)`, and ` = result`."""
    return _head(rows, arguments(rows, Wanted(full, False))), _tail(rows, _returned(rows), full)


def _outcome(rows: CallGroup) -> list[Piece]:
    if rows.status == Status.OK:
        return ['"ret":', decimal(rows["result"]), ',"errno":null']
    if rows.status == Status.NO_RESULT:
        return ['"ret":null,"errno":null']
    errno = varied(-rows["result"]).shown(lambda number: json_string(errno_name(number)))
    return [f'"ret":{-1 if rows.status == Status.FAILED else "null"},"errno":', errno]


def _decoded(result: Value | None) -> str:
    found = decoded_result(result)
    return f',"ret_decoded":{to_json(found)}' if found else ""


def call_json(rows: CallGroup) -> list[Piece]:
    """The members from `abi` on."""
    members, returned, count = arguments(rows, Wanted(True, True)), _returned(rows), len(rows)
    text = joined([*_head(rows, members), *_tail(rows, returned, True)], count)
    cut = [
        *members.cut,
        where_cut("ret", returned) if returned else "",
        rows.files.shown(lambda file: ',"file"' if is_partial_name(file) else ""),
    ]
    truncated = "" if not any(cut) else list(map(_truncated, joined(cut, count)))
    return [
        f'"abi":"{rows.call.abi.label}","name":{json_string(rows.call.name)},"args":{{',
        *listed(members.json, ",", count),
        "},",
        *_outcome(rows),
        ',"file":',
        rows.files.shown(lambda file: json_string(unicode(file)) if file else "null"),
        ',"text":',
        list(map(json_string, text)),
        truncated,
        returned.each.shown(_decoded) if returned else "",
    ]


def _truncated(names: str) -> str:
    return names and f',"truncated":[{names[1:]}]'
