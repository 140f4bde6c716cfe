"""A shared library that a process tried to open and never found."""

import re
from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.findings.calls import can, opens
from ptrace_tui.analysis.findings.finding import Observation, ended_badly, has_failed
from ptrace_tui.analysis.lookups import CAPABILITY_DIRECTORY
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import ending_in, listed, one_of
from ptrace_tui.escape import printable
from ptrace_tui.query.filter import conjoin
from ptrace_tui.units import counted

LIBRARY = re.compile(rb"(?:^|/)(lib[^/]+\.so(?:\.[\d.]+)?)$")
# libc tries each module that nsswitch.conf names, and loads libidn2 if it is there.
_OPTIONAL = re.compile(rb"/lib(nss_\w+|idn2)\.so[^/]*$")


def _basenames(
    scope: Scope, places: Places, paths: list[bytes], codes: Places
) -> set[tuple[int, bytes]]:
    firsts = Groups(scope.process(places), codes).first
    pairs = zip(scope.process(places[firsts]).tolist(), codes[firsts].tolist(), strict=True)
    return {(process, paths[code].rpartition(b"/")[2]) for process, code in pairs}


def _unversioned(name: bytes) -> bytes:
    return name.rpartition(b".so")[0] + b".so"


def _unfound(scope: Scope, missed: set[tuple[int, bytes]]) -> set[tuple[int, bytes]]:
    """A linker settles for the archive, and a program that goes on well, for another version. An
    open is named after its links are followed, so where that name does not settle it, the path
    asked for is looked at."""
    opened = np.flatnonzero(can(scope, opens))
    opened = opened[scope.ok(opened)]
    libraries = opened[scope.files_that(lambda file: b"/lib" in file, opened)]
    found = _basenames(scope, libraries, scope.files, scope.columns.file[libraries].astype(np.intp))
    for process, name in list(found):
        parts = re.sub(rb"\.a$", b".so", name).split(b".")
        found.update((process, b".".join(parts[: end + 1])) for end in range(len(parts)))
    missed = {
        (process, name)
        for process, name in missed - found
        if has_failed(scope.processes[process]) or (process, _unversioned(name)) not in found
    }
    opened = opened[np.isin(scope.process(opened), [process for process, _ in missed])]
    if not len(opened):
        return missed
    paths, codes = scope.asked(opened)
    return missed - _basenames(scope, opened, paths, codes.astype(np.intp))


def _directory(path: bytes) -> str:
    directory = path.rpartition(b"/")[0]
    while (general := CAPABILITY_DIRECTORY.sub(b"", directory)) != directory:
        directory = general
    return printable(directory or b"/")


def missing_libraries(scope: Scope) -> Iterator[Observation]:
    misses = scope.failed_with("ENOENT", "ENOTDIR")
    misses = misses[can(scope, opens, misses)]
    misses = misses[scope.files_that(LIBRARY.search, misses)]
    misses = misses[~scope.files_that(_OPTIONAL.search, misses) | ended_badly(scope, misses)]
    if not len(misses):
        return
    groups = Groups(scope.process(misses), scope.columns.file[misses])
    firsts = misses[groups.first].tolist()
    keys = [(int(scope.process(place)), scope.file(place).rpartition(b"/")[2]) for place in firsts]
    unfound = _unfound(scope, set(keys))
    by_name: dict[bytes, list[int]] = {}
    for group, key in enumerate(keys):
        if key in unfound:
            by_name.setdefault(key[1], []).append(group)
    for name, some in by_name.items():
        places = np.sort(np.concatenate([misses[groups.members(group)] for group in some]))
        paths = list(dict.fromkeys(scope.file(firsts[group]) for group in some))
        directories = list(dict.fromkeys(map(_directory, paths)))
        text = (
            f"{scope.who(places[0])} never found {printable(name)}: it tried "
            f"{counted(len(paths), 'place')} under {listed(directories, 6)}"
        )
        if others := len({keys[group][0] for group in some}) - 1:
            text += f"; nor did {counted(others, 'other process', 'other processes')}"
        pids = one_of("pid", (scope.pid(firsts[group]) for group in some))
        yield Observation(text, conjoin(pids, ending_in(name)), places, *blame(scope, places))
