"""How the targets ended, and what came just before a bad end."""

import errno
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.findings.finding import has_failed
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.store.processes import Process
from ptrace_tui.store.row import Row

_LOOKED_BACK = 2000  # failures, and writes
_LATELY = 100  # rows of a process, before which a failure is too old to matter
_SOON_NS = 1_000_000_000  # a parent that fails within this of its child has failed for it
_STDERR = 2
_ROUTINE = errno.ENOTTY, errno.ESPIPE, errno.EAGAIN, errno.EINTR, errno.ECHILD, errno.EINPROGRESS
_TRANSLATIONS = re.compile(rb"/locale/|/locale-langpack/|/gconv/")  # sought for the error's words


class Exit(NamedTuple):
    process: Process
    culprit: Process  # the descendant whose failure it followed, or itself
    words: bytes  # the last line that the culprit wrote to standard error
    words_row: int | None
    failures: list[Row]  # the culprit's last


def _culprit(scope: Scope, process: Process) -> Process:
    while True:
        ended = [p for p in scope.processes if p.parent == process.key and p.ended_ns is not None]
        last = max(ended, key=lambda child: child.ended_ns or 0, default=None)
        killed = os.WIFSIGNALED((process.wait_status or 0) & 0xFFFF)
        if not last or killed or not has_failed(last):
            return process
        if not 0 <= (process.ended_ns or 0) - (last.ended_ns or 0) <= _SOON_NS:
            return process
        process = last


def _own(scope: Scope, places: Places, process: Process) -> Places:
    own: Places = places[scope.process(places) == scope.process_codes[process.key]]
    return own[-_LOOKED_BACK:]


def _last_words(scope: Scope, process: Process) -> tuple[bytes, int | None]:
    """A line may take several writes, and the end of one may not have been recorded."""
    writes = np.flatnonzero(scope.columns.fd == _STDERR)
    writes = _own(scope, writes[scope.named(families.WRITES, writes) & scope.ok(writes)], process)
    texts, which = scope.captured(writes, 1)
    sizes = scope.columns.result[writes].tolist()
    pieces = (texts[code] for code in which.tolist())
    said = b"".join(p + b"..." * (len(p) < size) for p, size in zip(pieces, sizes, strict=True))
    lines = [
        line for line in re.sub(rb"\x1b\[[0-9;]*m", b"", said).splitlines() if line.strip(b". ")
    ]
    return (lines[-1].strip(), scope.number(writes[-1])) if lines else (b"", None)


def _last_failures(scope: Scope, process: Process, words: bytes, most: int) -> list[Row]:
    """Those that its last words name, or else the latest. A search that ended well is none."""
    places = _own(scope, scope.failures, process)
    places = places[~np.isin(scope.errno(places), _ROUTINE)]
    opens = _own(scope, scope.find(families.OPENS | families.EXECS), process)
    names, codes = scope.asked(opens := opens[scope.ok(opens)])
    found_at = {
        os.path.basename(names[code]): at
        for code, at in zip(codes.tolist(), opens.tolist(), strict=True)
    }
    latest: dict[tuple[bytes, int], int] = {}
    for place, number in zip(places.tolist(), scope.errno(places).tolist(), strict=True):
        name = os.path.basename(file := scope.file(place))
        if not _TRANSLATIONS.search(file) and found_at.get(name, -1) < place:
            latest[name, number] = place
    named = [place for (name, _), place in latest.items() if len(name) > 1 and name in words]
    first = _own(scope, np.arange(len(scope.columns)), process)[-_LATELY:][:1].sum()
    chosen = sorted(named or (place for place in latest.values() if place >= first))[-most:]
    return list(scope.session.rows([scope.number(place) for place in chosen]))


def find_exits(scope: Scope, most_failures: int) -> Iterator[Exit]:
    """Of the processes that were started or attached to, the bad ones first."""
    targets = scope.session.header.pids
    ended = (p for p in scope.processes if p.parent is None and p.wait_status is not None)
    roots = [p for p in ended if p.pid in targets or not targets or has_failed(p)]
    for process in sorted(roots, key=lambda root: (not has_failed(root), -(root.ended_ns or 0))):
        if not has_failed(process):
            yield Exit(process, process, b"", None, [])
            continue
        culprit = _culprit(scope, process)
        words, row = _last_words(scope, culprit)
        failures = _last_failures(scope, culprit, words, most_failures)
        yield Exit(process, culprit, words, row, failures)
