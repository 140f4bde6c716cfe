"""A thread that moves a file's data a few bytes at a time."""

import re
import stat
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.findings.calls import asked_for, can, opens
from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import one_of
from ptrace_tui.escape import printable
from ptrace_tui.query.filter import conjoin
from ptrace_tui.syscalls.plan import RESULT_ARG
from ptrace_tui.syscalls.roles import Roles
from ptrace_tui.units import format_size

LEAST = 20
_LEAST_ON_A_STREAM = 1000  # that carries chatter
_STANDARD_OUTPUT, _STANDARD_ERROR = 1, 2
TINY = 16  # bytes, as a median
_LARGEST_MEAN = 256  # above this, the small calls are incidental to large blocks

# Counters, terminals, datagrams and the kernel's own files have no larger unit.
_SMALL_BY_NATURE = re.compile(
    rb"$|anon_inode:|/dev/(pts/|tty|ptmx|u?random)|/proc/|/sys/|UDP|NETLINK"
)
_UNIX_PAIR = re.compile(rb"UNIX:\[(\??\d+)->(\??\d+)")


def _channel(file: bytes) -> bytes:
    pair = _UNIX_PAIR.match(file)
    return b" ".join(sorted(pair.groups())) if pair else file


def _dribbles(sizes: NDArray[Any]) -> bool:
    """A small transfer that a larger one follows is its header, such as a message's length."""
    tiny = sizes <= TINY
    headers = tiny[:-1] & ~tiny[1:]
    return bool((tiny.sum() - headers.sum()) * 2 > len(sizes) and sizes.mean() <= _LARGEST_MEAN)


def _ask_for_little(scope: Scope, readers: dict[int, Places]) -> set[int]:
    """A reader with a large buffer is not to blame for what it is sent, nor is one that checks
    the same few bytes of a file again and again, or fetches a few records by their positions."""
    samples = np.sort(
        np.concatenate([np.empty(0, np.intp), *(p[:LEAST] for p in readers.values())])
    )
    counts, offsets = asked_for(scope, samples)
    found = set()
    for reader, places in readers.items():
        at = np.searchsorted(samples, places[:LEAST])
        rereads = len(set(offsets[at].tolist())) <= LEAST // 4
        records = offsets[at].min() >= 0 and len(set(counts[at].tolist())) > 2
        fetches = records and len(places) < _LEAST_ON_A_STREAM
        if np.median(counts[at]) <= TINY and not rereads and not fetches:
            found.add(reader)
    return found


def _times_opened(scope: Scope) -> Counter[tuple[int, int]]:
    places = np.flatnonzero(can(scope, opens))
    places = places[scope.ok(places)]
    groups = Groups(scope.process(places), scope.columns.file[places])
    firsts = places[groups.first]
    keys = zip(scope.process(firsts).tolist(), scope.columns.file[firsts].tolist(), strict=True)
    return Counter(dict(zip(keys, groups.count.tolist(), strict=True)))


def _prints_lines(scope: Scope, places: Places) -> bool:
    """Each result is flushed as it is found, so that whoever reads the pipe need not wait."""
    file = scope.file(places[0])
    stored = file.startswith(b"/") and file != b"/dev/null"
    if scope.columns.fd[places[0]] != _STANDARD_OUTPUT or stored:
        return False
    texts, which = scope.captured(places[:LEAST], 1)
    return all(texts[index].endswith(b"\n") for index in which.tolist())


def _is_chatter(scope: Scope, places: Places) -> bool:
    """A greeting, a handshake, a progress meter or a listing: too few calls to cost anything."""
    mixed = not scope.file(places[0]).startswith(b"/") and scope.columns.result[places].max() > TINY
    complains = scope.columns.fd[places[0]] == _STANDARD_ERROR
    few = len(places) < _LEAST_ON_A_STREAM
    return few and bool(mixed or complains or _prints_lines(scope, places))


def _moves_a_buffer(found: Roles) -> bool:
    has_descriptor = found.source is not None or found.destination is not None
    return has_descriptor and found.data is not None and found.bytes_moved == RESULT_ARG


def _dribblers(scope: Scope) -> Iterator[tuple[Places, bool]]:
    """Each thread's tiny transfers in one direction on one file, and whether they are writes."""
    places = np.flatnonzero(can(scope, _moves_a_buffer))
    places = places[scope.columns.result[places] > 0]
    tiny = scope.columns.result[places] <= TINY
    if np.count_nonzero(tiny) < LEAST // 2:
        return
    writes = can(scope, lambda found: found.writes, places)
    groups = Groups(scope.task(places) * 2 + writes, scope.columns.file[places])
    suspects = np.flatnonzero((groups.count >= LEAST) & (groups.sum(tiny) * 2 > groups.count))
    if not len(suspects):
        return
    # Short requests and replies, and a pipe with which a process wakes itself, go both ways.
    calls: dict[tuple[int, bytes, bool], int] = {}
    for first, count in zip(groups.first.tolist(), groups.count.tolist(), strict=True):
        key = scope.pid(places[first]), _channel(scope.file(places[first])), bool(writes[first])
        calls[key] = calls.get(key, 0) + count
    opened = _times_opened(scope)
    fifos = {
        name.text
        for name in list(scope.session.names.values())
        if stat.S_ISFIFO(name.mode & 0xFFFF)
    }
    for group in suspects[np.argsort(-groups.count[suspects], kind="stable")].tolist():
        first = groups.first[group]
        file, writing = scope.file(places[first]), bool(writes[first])
        opposite = calls.get((scope.pid(places[first]), _channel(file), not writing), 0)
        nameless = file.startswith((b"pipe:", b"UNIX:")) and b"," not in file
        wakes = opposite and (nameless or file in fifos)
        converses = opposite * 4 >= groups.count[group] and not file.startswith(b"/")
        some = places[groups.members(group)]
        whole = opened[scope.process(some[0]), scope.columns.file[some[0]]] * 2 >= len(some)
        if wakes or converses or whole or _SMALL_BY_NATURE.match(file):
            continue
        if _dribbles(scope.columns.result[some]) and not _is_chatter(scope, some):
            yield some, writing


def _amount(scope: Scope, places: Places) -> tuple[int, int]:
    return scope.tid(places[0]), int(scope.columns.result[places].sum())


def tiny_transfers(scope: Scope) -> Iterator[Observation]:
    found = list(_dribblers(scope))
    readers = {index: some for index, (some, writing) in enumerate(found) if not writing}
    to_blame = _ask_for_little(scope, readers)
    # A thread that only passes on what trickles in, as cat does, is not to blame either.
    relayed = {_amount(scope, some) for index, some in readers.items() if index not in to_blame}
    for index, (some, writing) in enumerate(found):
        if _amount(scope, some) in relayed if writing else index not in to_blame:
            continue
        file, sizes = scope.file(some[0]), scope.columns.result[some]
        text = (
            f"{scope.who(some[0])} made {len(some):,} {'writes to' if writing else 'reads from'} "
            f"{printable(file)} with a median of {np.median(sizes):.0f} B, "
            f"{format_size(int(sizes.sum()))} in all"
        )
        names = sorted(scope.calls[code].name for code in np.unique(scope.columns.call[some]))
        where = f"tid == {scope.tid(some[0])}", one_of("name", names), one_of("file", [file])
        yield Observation(text, conjoin(*where), some, *blame(scope, some))
