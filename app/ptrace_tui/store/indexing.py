"""From a chunk of raw rows to the columns that stay in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import scan_fields
from ptrace_tui.store.calls import Calls
from ptrace_tui.store.columns import Columns, Status
from ptrace_tui.store.facts import NONE, CallFacts
from ptrace_tui.store.files import Files
from ptrace_tui.store.moving import bytes_moved
from ptrace_tui.store.naming import NamedFiles
from ptrace_tui.store.processes import Threads
from ptrace_tui.syscalls.errnos import MAX_ERRNO, RESTART_CODES

_KNOWN_BY_STACK = Kind.SAMPLE, Kind.FAULT


def _of_files(
    events: Events, facts: CallFacts, status: NDArray[np.uint8], files: Files, paths: bool
) -> dict[str, NDArray[Any]]:
    succeeded = status == Status.OK.value
    has_payload = np.diff(events.payload_bytes()[1]) > 0
    wanted = facts["names_more"].view(bool) & has_payload
    fields = scan_fields(
        events, np.flatnonzero(wanted if paths else wanted & (facts["path"] == NONE))
    )
    naming = NamedFiles(events, facts, fields, facts["opens"].view(bool) & succeeded, files)
    flow, total = bytes_moved(facts, fields, succeeded)
    fd = np.maximum(naming.fd, -1)
    return {"file": naming.file, "others": naming.others, "fd": fd, "total": total, "flow": flow}


def _no_files(count: int) -> dict[str, NDArray[Any]]:
    none, fd = np.zeros(count, np.uint32), np.full(count, -1, np.int32)
    return {"file": none, "others": none, "fd": fd, "total": none, "flow": none.astype(np.uint8)}


def index_events(
    start: int,
    events: Events,
    calls: Calls,
    threads: Threads,
    files: Files | None,
    *,
    paths: bool = True,
) -> Columns:
    """Without `files` it is far quicker, and no row has a file, a descriptor or bytes moved.

    Without `paths`, that holds for the calls that take one.
    """
    codes, which = calls.codes(events)
    facts = CallFacts(events, [calls[code] for code in codes], which)

    result = events["result"]
    status = ((result < 0) & (result >= -MAX_ERRNO) & facts["can_fail"].view(bool)).view(np.uint8)
    failed = np.flatnonzero(status)
    errno = -result[failed]
    restarts = (errno >= RESTART_CODES.start) & (errno < RESTART_CODES.stop)
    status[failed[restarts]] = Status.INTERRUPTED
    no_result = events["flags"] & int(EventFlag.NO_RESULT) != 0
    status[(facts["returns"] == 0) | no_result] = Status.NO_RESULT

    if any(calls[code].kind in _KNOWN_BY_STACK for code in codes):
        result = np.where(events.of_kinds(_KNOWN_BY_STACK), events["tag"], result)

    return Columns(
        start,
        ts=events["end_ns"] - np.maximum(events["dur_ns"], 0),
        dur=events["dur_ns"],
        result=result,
        call=np.array(codes, np.uint16).take(which),
        thread=threads.codes(events["thread"]),
        cpu=events["cpu"],
        status=status,
        **(_of_files(events, facts, status, files, paths) if files else _no_files(len(events))),
    )
