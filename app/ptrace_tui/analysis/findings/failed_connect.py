"""A connection that could not be made, at once or after EINPROGRESS."""

import re
from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.addresses import parse_address
from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.connects import connect_outcomes
from ptrace_tui.analysis.findings.calls import can
from ptrace_tui.analysis.findings.finding import Observation, codes_of, rows_filter
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.units import counted

# Libraries ask these daemons whether or not they are installed.
_OPTIONAL = re.compile(
    r"(/var)?/run/(\.?nscd|uuidd/|avahi-daemon/|systemd/(userdb|journal|resolve)/)"
    r"|/var/lib/sss/|/dev/log$"
)


def _taken_over(scope: Scope, connects: Places, addresses: list[str]) -> Mask:
    """A server makes sure that nobody answers at its address before it binds that."""
    binds = scope.find({"bind"})
    binds = binds[scope.ok(binds)]
    raw_addresses, codes = scope.captured(binds, 1)
    texts = [parse_address(address).text for address in raw_addresses]
    bound = {
        (scope.process(place), texts[code]): place
        for place, code in zip(binds.tolist(), codes.tolist(), strict=True)
    }
    attempts = zip(scope.process(connects).tolist(), addresses, strict=True)
    return np.greater([bound.get(attempt, -1) for attempt in attempts], connects)


def failed_connects(scope: Scope) -> Iterator[Observation]:
    connects = np.flatnonzero(can(scope, lambda found: found.waits is Awaited.SERVER))
    errnos, reports = connect_outcomes(scope, connects)
    if not errnos.any():
        return
    raw_addresses, codes = scope.captured(connects, 1)
    addresses = list(map(parse_address, raw_addresses))
    # A program that goes on to reach the port, at this address or another, has not failed. It may
    # be run again and again until a server is up.
    service = codes_of(address.port or address.text for address in addresses)
    programs = codes_of(process.comm for process in scope.processes)
    attempts = Groups(programs[scope.process(connects)], service[codes])
    streams = ~scope.files_that(lambda file: file.startswith(b"UDP"), connects)
    reached = attempts.greatest(np.where((errnos == 0) & streams, connects, -1))[attempts.of]
    matters = np.array([bool(a.text) and not _OPTIONAL.match(a.text) for a in addresses])
    failed = np.flatnonzero((errnos > 0) & (reached < connects) & matters[codes])
    texts = [addresses[code].text for code in codes[failed].tolist()]
    failed = failed[~_taken_over(scope, connects[failed], texts)]
    same = codes_of(address.text for address in addresses)
    groups = Groups(same[codes[failed]], errnos[failed])
    for group in np.argsort(groups.first).tolist():
        some = failed[groups.members(group)]
        text = (
            f"{scope.who(connects[some[0]])} could not connect to "
            f"{addresses[codes[some[0]]].text}: {errno_name(int(errnos[some[0]]))}"
        )
        places = np.union1d(connects[some], reports[some])
        if len(some) > 1:
            text += f", {counted(len(some), 'time')}"
        yield Observation(text, rows_filter(scope, places), places, *blame(scope, connects[some]))
