"""The rows that matter to connections, as steps in the order of their times."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format import tls
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import ARGS
from ptrace_tui.format.kinds import Kind
from ptrace_tui.requests.channels import Media, Medium, lacks_its_port
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Columns, Flow, Mask, Status
from ptrace_tui.store.session import Session
from ptrace_tui.store.transfers import transfers
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.wire.request import BYTES_SHOWN, CALLS_SHOWN

_RESETS = [
    NUMBERS[name]
    for name in ("ECONNRESET", "EPIPE", "ECONNREFUSED", "ETIMEDOUT", "EHOSTUNREACH", "ENETUNREACH")
]
_CONNECTING = [0, -NUMBERS["EINPROGRESS"]]
_MOST_MOVED = 1 << 40


class StepKind(IntEnum):
    TRANSFER = 0
    PLAIN_TEXT = 1
    CONNECTED = 2
    ACCEPTED = 3
    END_OF_FILE = 4
    RESET = 5
    CLOSE = 6
    SHUTDOWN = 7


class TrafficStep(NamedTuple):
    """It begins as a Piece does."""

    row: int
    last_row: int
    calls: int
    ts: int
    last_ts: int
    end: int
    thread: int
    sent: bool
    size: int
    more: bool
    action: int
    process: int
    file: int
    medium: int
    fd: int
    far: bool  # its file is not its row's own
    stream: int  # of plain text
    lost_until: int  # the end of the latest loss that had begun by its own end
    order: int  # the time by which it takes its turn
    # From the session's file, if they are needed:
    payload: bytes
    abi: int
    name_id: int


Steps = NDArray[np.void]
_STORED = 3
STEP = np.dtype(list(get_type_hints(TrafficStep).items())[:-_STORED], align=True)


def awaits(call: Call, awaited: Awaited) -> bool:
    return bool(call.syscall and roles(call.syscall, call.abi).waits is awaited)


def rows_that(session: Session, columns: Columns, test: Callable[[Call], object]) -> Mask:
    return np.array([bool(test(call)) for call in session.calls[:]], bool).take(columns.call)


def _steps(columns: Columns, places: NDArray[Any], action: StepKind, sent: Any = False) -> Steps:
    steps = np.zeros(len(places), STEP)
    steps["row"] = steps["last_row"] = places + columns.start
    steps["end"] = columns.ts[places] + np.maximum(columns.dur[places], 0)
    steps["ts"] = np.where(sent, columns.ts[places], steps["end"])
    steps["last_ts"] = steps["order"] = steps["ts"]
    steps["calls"], steps["action"], steps["sent"] = 1, action, sent
    for name in ("thread", "file", "fd"):
        steps[name] = getattr(columns, name)[places]
    return steps


def _transfers(session: Session, columns: Columns, media: Media) -> Steps:
    found = transfers(session.files, columns)
    found = found.where(media.of(session, found.file) != Medium.NONE)
    steps = _steps(columns, found.places, StepKind.TRANSFER, found.sent)
    for name in ("file", "more", "far"):
        steps[name] = getattr(found, name)
    steps["size"] = np.minimum(found.size, _MOST_MOVED)
    # An operation may be submitted long before its turn, behind the one that it answers.
    late = rows_that(session, columns, lambda call: call.kind is Kind.IO_URING)[found.places]
    steps["order"][late] = steps["end"][late]
    return steps


def _plain_text(session: Session, columns: Columns) -> Steps:
    def is_known(call: Call) -> bool:
        return call.kind is Kind.TLS and call.number in tls.TLS_FUNCTIONS

    places = np.flatnonzero(rows_that(session, columns, is_known))
    sends = rows_that(session, columns, lambda c: is_known(c) and tls.TLS_FUNCTIONS[c.number].sends)
    steps = _steps(columns, places, StepKind.PLAIN_TEXT, sends[places])
    for part, events, within in session.stored(steps["row"]):
        steps["size"][part] = np.minimum(events[ARGS[tls.MOVED_ARG]][within], _MOST_MOVED)
        steps["stream"][part] = events[ARGS[tls.STREAM_ARG]][within].view(np.int64)
        steps["fd"][part] = events[ARGS[tls.DESCRIPTOR_ARG]][within].astype(np.int32)
    return steps[steps["size"] > 0]


def _openings_and_endings(session: Session, columns: Columns, media: Media) -> list[Steps]:
    def named(name: str) -> Mask:
        return rows_that(session, columns, lambda call: call.syscall and call.name == name)

    ok, failed = columns.status == int(Status.OK), columns.status == int(Status.FAILED)
    reads = columns.flow & int(Flow.IN | Flow.MORE) == int(Flow.IN)
    accepts = rows_that(session, columns, lambda call: awaits(call, Awaited.CLIENT))
    masks = {
        StepKind.CONNECTED: named("connect") & np.isin(columns.result, _CONNECTING),
        StepKind.ACCEPTED: accepts & ok,
        StepKind.END_OF_FILE: reads & ok & (columns.result == 0) & (columns.total == 0),
        StepKind.RESET: failed & (columns.flow != 0) & np.isin(-columns.result, _RESETS),
        StepKind.CLOSE: named("close") & ok,
        StepKind.SHUTDOWN: named("shutdown") & ok,
    }
    found = []
    for action, mask in masks.items():
        places = np.flatnonzero(mask)
        steps = _steps(columns, places, action, action >= StepKind.CLOSE)
        if action is StepKind.ACCEPTED:
            steps["file"] = session.files.sets.firsts(columns.others[places])
        medium = media.of(session, steps["file"])
        of_streams = action not in (StepKind.RESET, StepKind.CLOSE)
        found.append(steps[medium == Medium.STREAM if of_streams else medium >= Medium.STREAM])
    return found


def _restore_ports(session: Session, steps: Steps, media: Media) -> None:
    """Such a name is that of many sockets. Each has its own among those of its inode."""
    files, inverse = distinct(steps["file"])
    portless = np.array([lacks_its_port(session.files[file]) for file in files], bool)
    places = np.flatnonzero(portless.take(inverse) & ~steps["far"])
    if not len(places):
        return
    places = places[np.argsort(steps["row"][places])]
    for part, events, within in session.stored(steps["row"][places]):
        for place, name in zip(places[part], events["file"][within].tolist(), strict=True):
            steps["file"][place] = media.whole_name(session, name) or steps["file"][place]


def find_steps(session: Session, columns: Columns, media: Media, *, only_bytes: bool) -> Steps:
    parts = [_transfers(session, columns, media), _plain_text(session, columns)]
    if not only_bytes:
        parts += _openings_and_endings(session, columns, media)
    steps = np.concatenate(parts)
    if not only_bytes:
        _restore_ports(session, steps, media)
    steps["medium"] = media.of(session, steps["file"])
    return steps[np.lexsort((steps["row"], steps["order"]))]


def join_runs(steps: Steps, owners: NDArray[Any], joinable: Mask) -> Steps:
    """Of one owner's transfers in one direction, those past what is ever shown become one step."""
    if np.count_nonzero(joinable) <= CALLS_SHOWN:
        return steps
    order = np.flatnonzero(joinable)
    order = order[np.argsort(owners[order], kind="stable")]
    own = steps[order]
    kinds = own["action"] * 2 + own["sent"]
    begins = (np.diff(owners[order], prepend=-1) != 0) | (np.diff(kinds, prepend=-1) != 0)
    begins |= (own["action"] != StepKind.TRANSFER) | (np.diff(own["lost_until"], prepend=0) != 0)
    begins |= own["lost_until"] >= own["ts"]
    starts = np.maximum.accumulate(np.where(begins, np.arange(len(own)), 0))
    before = np.cumsum(own["size"]) - own["size"]
    shown = (np.arange(len(own)) - starts < CALLS_SHOWN) & (before - before[starts] < BYTES_SHOWN)
    firsts = np.flatnonzero(shown | np.append(True, shown[:-1]))
    lasts = np.append(firsts[1:], len(own)) - 1
    joined = own[firsts]
    for name in ("last_row", "last_ts", "end", "thread"):
        joined[name] = own[name][lasts]
    for name in ("calls", "size", "more"):
        joined[name] = np.add.reduceat(own[name], firsts)
    steps[order[firsts]] = joined
    kept = ~joinable
    kept[order[firsts]] = True
    return steps[kept]


def by_channel(steps: Steps, channels: NDArray[Any]) -> Steps:
    """It is a quarter quicker to take one channel's steps after another's than in turns. Plain text
    and datagrams keep their order, since they tell only as they come which channel is theirs."""
    if (steps["action"] == StepKind.PLAIN_TEXT).any():
        return steps
    keys = np.where(steps["medium"] == Medium.DATAGRAMS, -1, channels)
    return steps[np.argsort(keys, kind="stable")]


def read_steps(session: Session, steps: Steps, with_bytes: Mask) -> Iterator[TrafficStep]:
    moves = steps["action"] <= StepKind.PLAIN_TEXT
    places = np.flatnonzero((with_bytes & moves) | (steps["medium"] == Medium.DATAGRAMS))
    places = places[np.argsort(steps["row"][places], kind="stable")]
    payloads = np.full(len(steps), b"", object)
    abis, names = np.zeros(len(steps), np.uint8), np.zeros(len(steps), np.uint64)
    for part, events, within in session.stored(steps["row"][places]):
        payloads[places[part]] = events.payload.take(within).to_numpy(zero_copy_only=False)
        abis[places[part]], names[places[part]] = events["abi"][within], events["file"][within]
    columns = *(steps[name] for name in TrafficStep._fields[:-_STORED]), payloads, abis, names
    return map(TrafficStep._make, zip(*(column.tolist() for column in columns), strict=True))


def far_descriptor(session: Session, number: int) -> int:
    """A row's own descriptor is in memory, but not that of a copy's far side."""
    row = session.row(number)
    assert row.call.syscall
    ends = roles(row.call.syscall, row.call.abi)
    fd = row.raw.args[max(ends.source or 0, ends.destination or 0)] % 2**32
    return fd if fd < 2**31 else -1
