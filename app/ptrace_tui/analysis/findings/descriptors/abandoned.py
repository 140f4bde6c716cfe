"""Telling the open descriptors that a program has forgotten from those that it keeps."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.findings.calls import asked_for, can, given, having, opens
from ptrace_tui.analysis.findings.descriptors.held import Held, made_and_held
from ptrace_tui.analysis.findings.descriptors.named import with_names
from ptrace_tui.analysis.findings.descriptors.tables import NONE, Tables
from ptrace_tui.analysis.findings.descriptors.uses import Uses, find_uses
from ptrace_tui.analysis.findings.finding import codes_of
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.plan import RESULT_ARG
from ptrace_tui.syscalls.roles import Roles
from ptrace_tui.syscalls.syscall import Class
from ptrace_tui.syscalls.types import Offset, Position

_MOST_FOR_A_CHILD = 8  # ends of pipes
_HOUSEKEEPING = Class.FUTEX | Class.MEMORY | Class.CLOCK | Class.SIGNAL
_LEAST_OF_A_DATABASE = 5  # files


class Abandoned(NamedTuple):
    place: int  # of the call that made it
    table: int
    file: bytes
    sort: bytes  # its directory without digits, or the kind of socket


def _files(scope: Scope, held: Held) -> list[bytes]:
    named, _, ids = with_names(scope, np.unique(held.place))
    pairs = zip(named.place.tolist(), named.fd.tolist(), strict=True)
    names = dict(zip(pairs, map(scope.session.names.get, ids.tolist()), strict=True))
    return [
        name.text if (name := names.get((place, fd))) else scope.file(place)
        for place, fd in zip(held.place.tolist(), held.fd.tolist(), strict=True)
    ]


def _sort_of(file: bytes) -> bytes:
    if file.startswith(b"/"):
        return re.sub(rb"\d+", b"", file.rpartition(b"/")[0]) + b"/"
    return file.partition(b":[")[0]


def _returned_to(scope: Scope, tables: Tables, held: Held, uses: Uses) -> Mask:
    """Those still used or awaited once half of their successors had been made by the same call.
    A program that leaks moves on from each descriptor to the next."""
    groups = Groups(held.table, scope.columns.call[held.place])
    stops = np.cumsum(groups.count)[groups.of[groups.order]]
    ranks = np.arange(len(stops))
    halfway = np.empty(len(stops), np.intp)
    halfway[groups.order] = held.place[groups.order[(ranks + stops) // 2]]
    halfway[groups.last] = tables.ended[held.table[groups.last]]
    return np.greater_equal(np.maximum(uses.last, uses.awaited), halfway)


def _hung_up(scope: Scope, uses: Uses) -> Mask:
    """Connections and pipes whose last use showed that the other end has gone, where the thread
    that saw it then turned to something else."""
    last = uses.last
    ended = can(scope, lambda found: found.source is not None, last)
    ended &= scope.ok(last) & (scope.columns.result[last] == 0)
    ended |= np.isin(last, scope.failed_with("EPIPE", "ECONNRESET", "ECONNREFUSED"))
    ended &= (last != NONE) & ~scope.files_that(lambda file: file.startswith(b"/"), last)
    if ended.any():
        work = scope.calls_that(lambda c: c.syscall and not c.syscall.classes & _HOUSEKEEPING)
        latest = np.zeros(len(scope.threads), np.intp)
        np.maximum.at(latest, scope.columns.thread[work], np.flatnonzero(work))
        ended &= latest[scope.columns.thread[last]] > last
    return ended


def _makes_a_pair(found: Roles) -> bool:
    return bool(found.made) and RESULT_ARG not in found.made and not found.reads


def _lead_to_children(scope: Scope, tables: Tables, held: Held) -> Mask:
    """The ends of pipes and socket pairs that were made for a child which is still there."""
    found = np.zeros(len(held.place), bool)
    copies = np.flatnonzero(tables.original != NONE)
    if not len(copies):
        return found
    ends = np.flatnonzero(can(scope, _makes_a_pair, held.place))
    owners = held.table[ends]
    moments = tables.original[copies] * len(scope.columns) + tables.copied[copies]
    order = np.argsort(moments)
    following = np.searchsorted(moments[order], owners * len(scope.columns) + held.place[ends])
    children = copies[order[np.minimum(following, len(order) - 1)]]
    theirs = (following < len(order)) & (tables.original[children] == owners)
    theirs &= tables.ended[children] >= tables.ended[owners]
    ends, children = ends[theirs], children[theirs]
    found[ends] = np.bincount(children)[children] <= _MOST_FOR_A_CHILD
    return found


def _looks_up(scope: Scope, places: Places) -> Mask:
    """Which of these rising rows got all that they asked for from a position past a file's start.
    A program that reads a file through begins at its start, and ends with a short read."""
    counts, offsets = asked_for(scope, places)
    whole: Mask = scope.columns.result[places] == counts
    return can(scope, lambda found: found.reads, places) & whole & (offsets > 0)


def _cached(scope: Scope, held: Held, uses: Uses, returned: Mask, sorts: Places) -> Mask:
    """The files of a directory that a program treats as a store: it goes back to many of them, or
    goes by position, to update them or to look things up. It may never need some of them again."""
    opened = can(scope, opens, held.place)
    in_place = opened & (uses.last != NONE) & having(scope, (Offset, Position), uses.last)
    seeks = np.unique(uses.last[in_place])
    in_place &= ~np.isin(uses.last, seeks[given(scope, seeks, "SEEK_CUR")])  # that only asks
    looked_up = np.isin(uses.last[in_place], seeks[_looks_up(scope, seeks)])
    in_place[in_place] = looked_up | given(scope, held.place[in_place], "O_RDWR", flag=True)
    groups = Groups(held.table, sorts)
    revisited = groups.sum(opened & returned & (uses.last != NONE)) * 4 >= groups.count
    stores = revisited | (groups.sum(in_place) >= _LEAST_OF_A_DATABASE)
    cached: Mask = opened & stores[groups.of]
    return cached


def find_abandoned(scope: Scope, least: int) -> list[Abandoned]:
    """In tables that have `least` or more open. Once a table is full, all of them are named."""
    tables = Tables(scope)
    made, held = made_and_held(scope, tables, least)
    if not len(held.place):
        return []
    uses = find_uses(scope, tables, made, held)
    files = _files(scope, held)
    received = can(scope, lambda found: found.reads, held.place).tolist()
    sorts = [b"" if came else _sort_of(file) for file, came in zip(files, received, strict=True)]
    returned = _returned_to(scope, tables, held, uses)
    copies = Counter(identities := list(zip(held.table.tolist(), files, strict=True)))
    alone = np.array([copies[identity] <= 2 for identity in identities])
    kept = returned | _lead_to_children(scope, tables, held)
    kept |= alone & _cached(scope, held, uses, returned, codes_of(sorts))
    kept &= ~_hung_up(scope, uses)
    kept &= ~np.isin(held.table, tables.at(scope.failed_with("EMFILE")))
    found = map(Abandoned, held.place.tolist(), held.table.tolist(), files, sorts)
    return [one for one, is_kept in zip(found, kept.tolist(), strict=True) if not is_kept]
