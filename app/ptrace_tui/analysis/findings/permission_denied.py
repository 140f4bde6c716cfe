"""A call that was refused, and that the process did not then get its way with."""

import re
from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.addresses import parse_address
from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.findings.calls import by_call, can, having, of_class, position_of
from ptrace_tui.analysis.findings.finding import Observation, ended_badly, rows_filter
from ptrace_tui.analysis.findings.missing_library import LIBRARY
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.escape import printable
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited, Class
from ptrace_tui.syscalls.types import Id, Id16, Role, Signal
from ptrace_tui.units import counted

# Caches, a user's own settings and the kernel's knobs: programs try these, and do without.
_OPTIONAL = re.compile(
    rb"^/sys/|^/proc/\w+/oom_(score_)?adj$|/(__pycache__|\.cache|\.config|\.local)(/|$)"
)
_OF_A_PROCESS = re.compile(rb"/proc/(\d+)/")
_LEAST_SCANNED = 3  # processes
_TUNING = Class.TASK | Class.SCHED | Class.MEMORY


def _is_no_refusal(call: Call) -> bool:
    """A refused connect is a finding of its own. To a futex, EPERM says who owns it."""
    if not call.syscall:
        return True
    found = roles(call.syscall, call.abi)
    asks = call.syscall.tentative or found.lookup is Role.TESTED
    return asks or found.waits is Awaited.SERVER or bool(call.syscall.classes & Class.FUTEX)


def _sends_no_signal(scope: Scope, denied: Places) -> Mask:
    """Signal 0 asks whether a process is there, and EPERM says that it is."""
    found = np.zeros(len(denied), bool)
    for call, some in by_call(scope, denied[of_class(scope, Class.SIGNAL, denied)]):
        if (arg := position_of(call, Signal)) is not None:
            found[np.searchsorted(denied, some)] = scope.raw(some, arg)[0].astype(np.uint32) == 0
    return found


def _scans_processes(scope: Scope, denied: Places) -> Mask:
    """As ps does, which is refused some of every other user's."""
    found = scope.files_that(_OF_A_PROCESS.match, denied)
    if not found.any():
        return found
    looks = np.flatnonzero(can(scope, lambda r: r.lookup))
    looks = looks[scope.files_that(_OF_A_PROCESS.match, looks)]
    firsts = looks[Groups(scope.process(looks), scope.columns.file[looks]).first].tolist()
    seen = {(int(scope.process(place)), scope.file(place).split(b"/")[2]) for place in firsts}
    counts = np.bincount([process for process, _ in seen], minlength=len(scope.processes))
    found[counts[scope.process(denied)] < _LEAST_SCANNED] = False
    return found


def _tries_several_ids(scope: Scope, denied: Places) -> Mask:
    """A copy is given its original's owner, or else just the group. A server that has given up
    root makes sure that it cannot go back."""
    found = having(scope, (Id, Id16), denied)
    if not found.any():
        return found
    tries = np.flatnonzero(having(scope, (Id, Id16)))
    objects = Groups(scope.process(tries), scope.columns.file[tries])
    ways = Groups(objects.of, scope.columns.call[tries])
    for call, some in by_call(scope, tries):
        at = np.searchsorted(tries, some)
        ids = np.zeros(len(tries), np.uint32)
        ids[at] = scope.raw(some, position_of(call, Id, Id16) or 0)[0]
        ways = Groups(ways.of, ids)
    several = np.bincount(objects.of[ways.first]) > 1
    found[found] = several[objects.of[np.searchsorted(tries, denied[found])]]
    return found


def _aim(scope: Scope, place: int) -> object:
    """What a call was after, so that another call can be seen to get it."""
    call, process, file = (
        scope.calls[scope.columns.call[place]],
        scope.process(place),
        scope.file(place),
    )
    assert call.syscall
    lookup = roles(call.syscall, call.abi).lookup
    if lookup in (Role.EXECUTED, Role.EXAMINED) or (lookup and LIBRARY.search(file)):
        return process, lookup, file.rpartition(b"/")[2]  # found further along a path
    if file or call.syscall.classes & _TUNING:
        return process, lookup or call.name, file
    return place


def _overcome(scope: Scope, denied: Places) -> Mask:
    """As by opening a file for reading only, or by asking for a lower limit."""

    def alike_rows(places: Places) -> Groups:
        doers = Groups(scope.process(places), scope.columns.call[places])
        return Groups(doers.of, scope.columns.file[places])

    refused = np.zeros(len(scope.processes), bool)
    refused[scope.process(denied)] = True
    alike = np.isin(scope.columns.call, np.unique(scope.columns.call[denied]))
    later = np.flatnonzero(alike | can(scope, lambda found: found.lookup))
    later = later[(later > denied[0]) & scope.ok(later) & refused[scope.process(later)]]
    lasts = np.sort(later[alike_rows(later).last]).tolist()
    succeeded = {_aim(scope, place): place for place in lasts}
    attempts = alike_rows(denied)
    latest = [succeeded.get(_aim(scope, place), -1) for place in denied[attempts.last].tolist()]
    return np.array(latest, np.intp)[attempts.of] > denied


def _object(scope: Scope, places: Places) -> str:
    if scope.name(places[0]) == "bind":
        addresses, _ = scope.captured(places[:1], 1)
        return parse_address(addresses[-1]).text
    return printable(scope.file(places[0]))


def denials(scope: Scope) -> Iterator[Observation]:
    denied = scope.failed_with("EACCES", "EPERM", "EROFS")
    denied = denied[~scope.calls_that(_is_no_refusal, denied)]
    denied = denied[~_sends_no_signal(scope, denied)]
    if not len(denied):
        return
    expected = scope.files_that(_OPTIONAL.search, denied)
    expected |= _scans_processes(scope, denied) | _tries_several_ids(scope, denied)
    expected &= ~ended_badly(scope, denied)
    denied = denied[~expected & ~_overcome(scope, denied)]
    calls = scope.columns.call[denied].astype(np.int64) << 12 | scope.errno(denied)
    groups = Groups(scope.columns.file[denied], calls)
    for group in np.argsort(groups.first).tolist():
        places = denied[groups.members(group)]
        what = " of ".join(filter(None, (scope.name(places[0]), _object(scope, places))))
        text = f"{scope.who(places[0])} was refused {what}: {errno_name(scope.errno(places)[0])}"
        if len(places) > 1:
            text += f", {counted(len(places), 'time')}"
        yield Observation(text, rows_filter(scope, places), places, *blame(scope, places))
