"""The names that were searched for: the places tried for each, and the winner."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.wording import ending_in, one_of
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.columns import Status
from ptrace_tui.syscalls.errnos import NUMBERS

ABSENT = NUMBERS["ENOENT"], NUMBERS["ENOTDIR"]
# The dynamic loader looks for these in every directory that it searches.
CAPABILITY_DIRECTORY = re.compile(
    rb"/(glibc-hwcaps/[^/]+|tls|haswell|avx512_1|x86_64|aarch64|atomics)$"
)


class TriedPath(NamedTuple):
    path: bytes
    errno: int  # 0 if it was found
    target: bytes  # where symbolic links led an open; otherwise the path again
    weight: int  # how much its call says of the place


@dataclass
class Lookup:
    name: bytes
    first_ns: int
    who: str  # the first thread to ask
    places: list[TriedPath] = field(default_factory=list)  # in the order first tried
    calls: set[str] = field(default_factory=set)
    tries: int = 0
    selected: bool = False

    @property
    def winners(self) -> list[TriedPath]:
        return [place for place in self.places if not place.errno]

    @property
    def refusals(self) -> list[TriedPath]:
        return [place for place in self.places if place.errno and place.errno not in ABSENT]

    @property
    def misses(self) -> int:
        return sum(place.errno != 0 for place in self.places)

    @property
    def filter(self) -> str:
        files = (name for place in self.places for name in (place.path, place.target))
        return conjoin(
            one_of("name", sorted(self.calls)), one_of("file", files) or ending_in(self.name)
        )


def _rank(lookup: Lookup) -> tuple[bool, bool, bool, int]:
    routine = lookup.calls <= families.STATS and CAPABILITY_DIRECTORY.search(lookup.places[0].path)
    return bool(routine), bool(lookup.winners), not lookup.refusals, -lookup.misses


@dataclass(frozen=True)
class PastLookups:
    by_name: Mapping[bytes, Lookup] = field(default_factory=dict)


def _in_rows(scope: Scope) -> dict[bytes, Lookup]:
    places = scope.find(families.LOOKUPS)
    places = places[scope.columns.status[places] <= Status.FAILED]
    paths, codes = scope.asked(places)
    groups = Groups(codes)
    errno = scope.errno(places)
    # A place is judged by a use that worked, else by a use that found it but failed, else by any
    # call that saw it: a stat does not make up for an open that was refused.
    uses = scope.named(families.OPENS | families.EXECS, places)
    weight = np.where(np.isin(errno, ABSENT), 0, 1 + (errno == 0) + 2 * uses)
    deciding = groups.greatest(weight << 40 | np.arange(len(places))) & (1 << 40) - 1
    selected = groups.sum(scope.selected[places]).astype(bool).tolist()
    errnos, targets = errno[deciding].tolist(), scope.columns.file[places[deciding]].tolist()
    weights = weight[deciding].tolist()
    firsts, counts = places[groups.first].tolist(), groups.count.tolist()
    group_paths = [paths[code] for code in codes[groups.first].tolist()]

    lookups: dict[bytes, Lookup] = {}
    owners: dict[int, Lookup] = {}
    for group in np.argsort(groups.first).tolist():
        path, first = group_paths[group], firsts[group]
        if not path or (b"/" not in path and b":[" in path) or path.startswith(b"UNIX:["):
            continue  # a stat of a descriptor
        name = path.rpartition(b"/")[2] or path
        if name not in lookups:
            lookups[name] = Lookup(name, int(scope.columns.ts[first]), scope.who(first))
        lookup = owners[group] = lookups[name]
        lookup.places.append(
            TriedPath(path, errnos[group], scope.files[targets[group]], weights[group])
        )
        lookup.tries += counts[group]
        lookup.selected |= selected[group]
    pairs = Groups(groups.of, scope.columns.call[places]).first
    for group, call in zip(
        groups.of[pairs].tolist(), scope.columns.call[places[pairs]].tolist(), strict=True
    ):
        if group in owners:
            owners[group].calls.add(scope.calls[call].name)
    return lookups


def _joined(earlier: Lookup, later: Lookup) -> Lookup:
    places = {place.path: place for place in earlier.places}
    for place in later.places:
        if place.weight >= places.get(place.path, place).weight:
            places[place.path] = place
    return replace(
        earlier,
        places=list(places.values()),
        calls=earlier.calls | later.calls,
        tries=earlier.tries + later.tries,
        selected=earlier.selected or later.selected,
    )


def _all_lookups(scope: Scope) -> dict[bytes, Lookup]:
    lookups = dict(scope.past(PastLookups).by_name)
    if not scope.filtered_as_past:
        lookups = {name: replace(lookup, selected=False) for name, lookup in lookups.items()}
    for name, lookup in _in_rows(scope).items():
        lookups[name] = _joined(lookups[name], lookup) if name in lookups else lookup
    return lookups


def find_lookups(scope: Scope) -> list[Lookup]:
    """Those refused or never found, then those found after a miss, then the rest."""
    return sorted((lookup for lookup in _all_lookups(scope).values() if lookup.selected), key=_rank)


def past_lookups(scope: Scope, stop: int) -> PastLookups:
    return PastLookups(_all_lookups(scope.before(stop)))
