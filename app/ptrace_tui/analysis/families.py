"""Syscalls that answers treat alike, by their roles in the table."""

from ptrace_tui.syscalls.plan import RESULT_ARG
from ptrace_tui.syscalls.roles import Roles, names_that
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.syscalls.types import Role


def _looking_up(role: Role) -> frozenset[str]:
    return names_that(lambda roles: roles.lookup is role)


def _awaiting(awaited: Awaited) -> frozenset[str]:
    return names_that(lambda roles: roles.waits is awaited)


def _only_reads(roles: Roles) -> bool:
    return roles.bytes_moved == RESULT_ARG and roles.source is not None and not roles.writes


def _writes_own_file(roles: Roles) -> bool:
    return roles.bytes_moved == RESULT_ARG and roles.destination == 0


OPENS = _looking_up(Role.OPENED)
EXECS = _looking_up(Role.EXECUTED)
ACCESSES = _looking_up(Role.TESTED)
STATS = _looking_up(Role.EXAMINED)
LOOKUPS = OPENS | EXECS | ACCESSES | STATS

# The result of each counts the bytes of the row's own file. analysis/transfers.py has all bytes.
READS = names_that(_only_reads)
WRITES = names_that(_writes_own_file)

ACCEPTS = _awaiting(Awaited.CLIENT)
POLLS = _awaiting(Awaited.EVENTS)
EPOLLS = frozenset(name for name in POLLS if name.startswith("epoll"))
CHILD_WAITS = _awaiting(Awaited.CHILD)
