"""A snapshot as JSON objects."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.snapshot.picture import Picture
from ptrace_tui.analysis.snapshot.standings import Standing
from ptrace_tui.escape import unicode
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.report.values import values_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


def _call(session: Session, row: Row | None) -> dict[str, Any]:
    """The members that a `syscall` row has for it."""
    if not row:
        return dict.fromkeys(("abi", "name", "args", "file", "text"))
    values = values_of(session, row)
    return {
        "abi": row.call.abi.label,
        "name": values.name,
        "args": json.loads(values.args),
        "file": values.file,
        "text": values.text,
    } | ({"truncated": values.truncated} if values.truncated else {})


def _thread(session: Session, picture: Picture, one: Standing, group: int) -> dict[str, Any]:
    process = picture.processes[one.thread.pid]
    return {
        "type": "thread",
        "pid": one.thread.pid,
        "tid": one.thread.tid,
        "comm": unicode(one.thread.comm),
        "ppid": process.parent or None,
        "command": unicode(process.command),
        "state": one.state,
        "cpu_percent": one.cpu_percent,
        **_call(session, one.call),
        "waiting": one.waiting or None,
        "reason": one.look[0].reason if one.look else None,
        "waits_on": one.holders,
        "waits_on_tids": sorted({wait.holder_tid for wait in one.look} - {0}),
        "deadlock": one.deadlocked,
        "in_flight": [_call(session, row) for row in one.operations],
        "remark": one.remark or None,
        "group": group,
        "kernel_stack": list(map(unicode, one.kernel)),
        "stack": one.stack.json(),
        "stack_complete": bool(one.stack.frames) and not one.stack.remark,
    }


def snapshot_objects(session: Session, picture: Picture) -> Iterator[dict[str, Any]]:
    for deadlock in picture.deadlocks:
        yield {"type": "deadlock", "tids": deadlock.tids, "text": "; ".join(deadlock.sentences)}
    for standstill in picture.standstills:
        yield {"type": "standstill", **standstill._asdict()}
    for number, group in enumerate(picture.groups, 1):
        yield from (_thread(session, picture, one, number) for one in group)
    header = session.header
    yield {
        "type": "snapshot",
        "target": header.target,
        "host": header.host,
        "wall_ns": picture.wall_ns,
        "processes": len(picture.processes),
        "threads": len(picture.standings),
        "states": Counter(one.state for one in picture.standings),
        "groups": len(picture.groups),
        "deadlocks": len(picture.deadlocks),
        "left_out": [process.pid for process in session.file.records(LeftOut)],
        "notes": [note.text for note in session.notes],
    }
