"""Rows as JSON Lines. The lines of calls are put together from parts that are encoded once."""

import json
from collections.abc import Iterable
from functools import lru_cache, partial
from json.encoder import encode_basestring_ascii as _string
from typing import Any

from ptrace_tui.escape import unicode
from ptrace_tui.format.columns import FIGURES, RawEvent
from ptrace_tui.format.kinds import CALLS, KINDS, Kind
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.format.records import Thread
from ptrace_tui.report.bulk.calls import call_json
from ptrace_tui.report.bulk.columns import Piece, joined, varied
from ptrace_tui.report.bulk.groups import CallGroup
from ptrace_tui.report.bulk.writer import BulkWriter
from ptrace_tui.report.frames import stack_encoder
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.splits import waker_members
from ptrace_tui.report.summary import Summary
from ptrace_tui.report.values import to_json, values_of, who_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import has_stacks, stack_for
from ptrace_tui.syscalls.abi import Abi

_ABIS = {abi: f'"{abi.label}"' for abi in Abi}
_CALL_TYPES = {int(kind): KINDS[kind].type for kind in CALLS}
_FIGURES = [(name, RawEvent._fields.index(name), column.absent) for name, column in FIGURES.items()]
_USUAL_FIGURES = [figure for figure in _FIGURES if not FIGURES[figure[0]].sparse]


@lru_cache(4096)
def _comm(comm: bytes) -> str:
    return _string(unicode(comm))


def _who(thread: Thread) -> str:
    return f'"pid":{thread.pid},"tid":{thread.tid},"comm":{_comm(thread.comm)},'


def _figure(name: str, absent: int | None, value: object) -> str:
    return "" if value == absent else f'"{name}":{value},'


def _members(values: dict[str, Any]) -> str:
    return f",{to_json(values)[1:-1]}" if values else ""


class JsonLines:
    def __init__(self, session: Session, *, wall_clock: bool = False) -> None:
        self._session = session
        self._wall_clock = wall_clock
        self._call = Remembered(self._what_was_called).get
        self._stack_json = stack_encoder()

    def _what_was_called(self, row: Row) -> str:
        values = values_of(self._session, row)
        ret = values.ret if type(values.ret) is int else to_json(values.ret)
        more = {"truncated": values.truncated} if values.truncated else {}
        if values.ret_decoded:
            more["ret_decoded"] = values.ret_decoded
        return (
            f'"abi":{"null" if row.is_logged else _ABIS[row.call.abi]},'
            f'"name":{_string(values.name)},"args":{values.args},'
            f'"ret":{ret},"errno":{_string(values.errno) if values.errno else "null"},'
            f'"file":{_string(values.file) if values.file else "null"}'
            f',"text":{_string(values.text)}'
        ) + _members(more)

    def _notice(self, row: Row) -> str:
        values, about = values_of(self._session, row), row.call.about
        found: dict[str, Any] = {"type": values.type, "ts_ns": self._session.shown_ns(row.ts_ns)}
        if about.timed:
            found["dur_ns"] = row.raw.dur_ns if row.raw.dur_ns >= 0 else None
        if row.call.kind is not Kind.LOST:
            found |= dict(zip(("pid", "tid", "comm"), who_of(row), strict=True))
        if about.name_key:
            found[about.name_key] = values.name
        found = found | json.loads(values.args) | found | {"text": values.text}
        if values.truncated:
            found["truncated"] = values.truncated
        return to_json(found)[:-1]

    def _extras(self, row: Row) -> str:
        session = self._session
        found: dict[str, Any] = {}
        before = ""
        if self._wall_clock:
            undated = row.is_logged and not session.header.wall_ns
            found["wall_ns"] = None if undated else session.header.wall_ns + row.ts_ns
        if row.injected:
            found["injected"] = True
        if session.marked and session.mark_of(row):
            found["trigger"] = True
        if row.raw.run_ns >= 0:
            found |= waker_members(session, row)
        about = row.call.about
        if has_stacks(session) if about.is_call else about.stacked or row.raw.tag:
            stack = stack_for(session, row)
            before = f'{_members(found)},"stack":{self._stack_json(stack)}'
            found = {}
            found["stack_id"] = stack.id or None
            found["stack_complete"] = bool(stack.frames) and not stack.remark
        if row.unfinished:
            from ptrace_tui.analysis.waits.waiters import (
                waits_on,  # slow to import, and seldom needed
            )

            found |= {"unfinished": True, "waits_on": waits_on(session, row).pids}
        elif row.began_before_attach and row.raw.dur_ns >= 0:
            found["dur_at_least_ns"] = row.raw.dur_ns
        return before + _members(found)

    def lines(self, rows: Iterable[Row]) -> list[str]:
        """Each with its newline."""
        found, has_times = [], self._session.header.has_times
        always_extras = self._wall_clock or has_stacks(self._session) or self._session.marked
        for row in rows:
            raw, thread = row.raw, row.thread
            early = raw.flags and row.began_before_attach
            marked = early or row.number < 0 or (raw.flags and row.injected)
            if raw.kind not in _CALL_TYPES:
                found.append(f"{self._notice(row)}{self._extras(row)}}}\n")
                continue
            split = raw.run_ns >= 0
            extras = self._extras(row) if always_extras or split or marked else ""
            figures = ""
            for name, place, absent in _FIGURES if split else _USUAL_FIGURES:
                figures += _figure(name, absent, raw[place])
            who = _who(thread)
            if raw.flags and row.is_logged and not (thread.pid and thread.comm):
                who = '"pid":{},"tid":{},"comm":{},'.format(*map(to_json, who_of(row)))
            found.append(
                f'{{"type":"{_CALL_TYPES[raw.kind]}","ts_ns":{row.ts_ns if has_times else "null"},'
                f'"dur_ns":{raw.dur_ns if raw.dur_ns >= 0 and not early else "null"},'
                f"{who}{figures}{self._call(row)}{extras}}}\n"
            )
        return found


def totals_object(session: Session) -> dict[str, Any]:
    found: dict[str, Any] = {
        "type": "totals",
        "syscalls": session.totals.syscalls,
        "lost": session.totals.lost_calls,
        "lost_other": session.totals.lost_other,
    }
    if (skipped := session.header.options.get("skipped_lines")) is not None:
        found["skipped_lines"] = skipped
    if session.marks:
        found["triggers"] = [{"ts_ns": m.time_ns, "text": m.text} for m in session.marks]
    if left_out := session.file.records(LeftOut):
        found["left_out"] = [process.pid for process in left_out]
    return found | ({"damage": damage} if (damage := session.damage()) else {})


class JsonWriter(BulkWriter):
    def prepare(self) -> None:
        self._lines = JsonLines(self.session, wall_clock=self.look.wall_clock).lines

    def _objects(self, objects: Iterable[dict[str, Any]]) -> None:
        self.write_lines([to_json(one) + "\n" for one in objects])

    def row_lines(self, rows: Iterable[Row]) -> list[str]:
        return self._lines(rows)

    def group_lines(self, rows: CallGroup) -> list[str]:
        times = rows.batch.ts[rows.places].tolist()
        pieces: list[Piece] = [
            f'{{"type":"{rows.call.about.type}","ts_ns":',
            list(map(str, times)),
            ',"dur_ns":',
            varied(rows["dur_ns"]).shown(lambda ns: f"{ns}," if ns >= 0 else "null,"),
            rows.threads.shown(_who),
            *(
                varied(rows[n]).shown(partial(_figure, n, absent))
                for n, _, absent in _USUAL_FIGURES
            ),
            *call_json(rows),
        ]
        if self.look.wall_clock:
            pieces += ',"wall_ns":', [str(self.session.header.wall_ns + ns) for ns in times]
        return joined([*pieces, "}\n"], len(rows))

    def summary(self, summary: Summary) -> bool:
        self._objects([*summary.objects(), *summary.unfinished_objects()])
        return True

    def finish(self) -> None:
        self._objects([totals_object(self.session)])
