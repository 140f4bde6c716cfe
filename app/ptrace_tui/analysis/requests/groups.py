"""Requests by endpoint, command or shape of query."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.tallies.latency import Latency
from ptrace_tui.format.cells import buckets_of
from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.connection import Connection
from ptrace_tui.requests.table import PROTOCOLS, RequestTable
from ptrace_tui.wire.request import Fate

MOST_GROUPS = 10_000
OTHERS = b"(others)"
_ENDS = re.compile(rb"((?:TCP|UDP)(?:v6)?):\[(.*?)(?:->(.*))?\]")


class GroupKey(NamedTuple):
    protocol: str
    role: str
    name: bytes  # with no protocol, the server's address


@dataclass
class RequestGroup:
    count: int = 0
    errors: int = 0
    unanswered: int = 0
    unknown: int = 0
    longest_wait_ns: int = 0  # of those that are not complete
    times: Latency = field(default_factory=Latency)  # of those that are


def _server(scope: Scope, connection: Connection, client: bool) -> bytes:
    name = max((scope.session.files[code] for code in connection.files), key=len)
    if ends := _ENDS.fullmatch(name):
        return b" ".join(filter(None, (ends[1], ends[3] if client else ends[2])))
    kind = name.partition(b":[")[0]
    return kind + b" " + name.partition(b",")[2][:-1] if b"," in name else kind


def _keys(scope: Scope, table: RequestTable) -> tuple[list[GroupKey], NDArray[Any]]:
    """The distinct ones, and each request's among them."""
    pairs: dict[tuple[int, bool, bytes, Connection | None], int] = {}
    apart = np.where(table["protocol"] == 0, table.connection, None)  # type: ignore[call-overload]
    columns = table["protocol"], table["asked_sent"], table.group, apart
    rows = zip(*(column.tolist() for column in columns), strict=True)
    which = np.fromiter((pairs.setdefault(row, len(pairs)) for row in rows), np.intp, len(table))
    keys: dict[GroupKey, int] = {}
    codes = []
    for protocol, client, name, connection in pairs:
        role, server = "client" if client else "server", b""
        if connection:
            server = _server(scope, connection, client)
            role = "" if connection.channel.medium is Medium.PIPE else role
        key = GroupKey(PROTOCOLS[protocol], role, b" ".join(filter(None, (server, name))))
        codes.append(keys.setdefault(key, len(keys)))
    return list(keys), np.array(codes, np.intp).take(which)


def grouped(
    scope: Scope, table: RequestTable, earlier: Mapping[GroupKey, RequestGroup]
) -> dict[GroupKey, RequestGroup]:
    """Past a limit, the rarest go together."""
    found = copy.deepcopy(dict(earlier))
    keys, codes = _keys(scope, table)
    counts = np.bincount(codes[table.is_request], minlength=len(keys))
    places: dict[GroupKey, int] = {}
    kept = np.zeros(len(keys), np.intp)
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        key = keys[code]
        if key not in found and len(found) >= MOST_GROUPS:
            key = key._replace(name=OTHERS)
        if key not in found:
            found[key] = RequestGroup()
        kept[code] = places.setdefault(key, len(places))
    groups, codes = [found[key] for key in places], kept.take(codes)
    masks = table.is_request, table.is_error, table.unanswered, table["ending"] == Fate.UNKNOWN
    sums = (np.bincount(codes[mask], minlength=len(groups)).tolist() for mask in masks)
    waits = np.zeros(len(groups), np.int64)
    np.maximum.at(waits, codes[table.unfinished], table.waited_ns[table.unfinished])
    for group, wait_ns, *numbers in zip(groups, waits.tolist(), *sums, strict=True):
        group.count += numbers[0]
        group.errors += numbers[1]
        group.unanswered += numbers[2]
        group.unknown += numbers[3]
        group.longest_wait_ns = max(group.longest_wait_ns, wait_ns)
    complete = table.complete_ns >= 0
    times, owners = table.took_ns[complete], codes[complete]
    buckets = buckets_of(times)
    cells = Groups(owners, buckets)
    figures = (
        buckets[cells.first],
        cells.count,
        cells.sum(times),
        cells.least(times),
        cells.greatest(times),
    )
    for owner, *cell in zip(
        *(one.tolist() for one in (owners[cells.first], *figures)), strict=True
    ):
        groups[owner].times.add(*cell)
    return found
