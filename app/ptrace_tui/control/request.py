"""Finding whom the user asked to trace, on the machine where the trace runs."""

import os
import pwd

from ptrace_tui.collector.feedback import ancestors
from ptrace_tui.control.cgroups import find_cgroup
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.protocol import Request, Target, joined
from ptrace_tui.system.cpus import cpus_that_are
from ptrace_tui.system.procfs import all_pids, has_exited, proc_is_ours, status_of, text_of

_LISTED = 20
_COMM_LENGTH = 15
_NO_UID = 2**32 - 1


def resolve(request: Request) -> Target:
    """Raises if anything that is named is not there."""
    if not request.command or request.everything:
        _require_our_proc()
    pids = [pid for word in request.processes for pid in _processes(word, request)]
    if request.processes and not pids:
        raise UsageError("--filter-pids leaves out everything that -p names")
    if request.tree and not os.path.exists("/proc/thread-self/children"):
        raise TracingError(
            "--tree needs a kernel with CONFIG_PROC_CHILDREN; name each process with -p, or use -G"
        )
    for tid in request.tids:
        _process_of(tid, "thread")
    return Target(
        label=request.label,
        command=request.command,
        run_as=request.run_as,
        environment=request.environment,
        pids=list(dict.fromkeys(pids)),
        tids=list(dict.fromkeys(request.tids)),
        inherit=request.inherit,
        tree=request.tree,
        everything=request.everything,
        uid=None if request.user is None else _uid(request.user),
        cgroup=find_cgroup(request.cgroup) if request.cgroup else "",
        cpus=_checked_cpus(request.cpus),
        excluded=[pid for pid in request.excluded if status_of(pid)],
        viewer=os.getpid(),
    )


def _require_our_proc() -> None:
    if not proc_is_ours():
        raise TracingError(
            "/proc belongs to another PID namespace, so its ids are not ours; mount it afresh, "
            "as unshare --mount-proc does"
        )


def _process_of(number: int, what: str) -> int:
    """The process that a process or thread id belongs to."""
    status = status_of(number)
    if not status:
        advice = "ps -eL" if what == "thread" else "ps"
        raise TracingError(f"there is no {what} {number}; check the id with {advice}")
    if has_exited(status) or (what == "thread" and status["State"].startswith("Z")):
        raise TracingError(f"{what} {number} has exited, and only waits to be reaped")
    if int(status["Tgid"]) == os.getpid():
        raise UsageError(f"{what} {number} is this tracer, which cannot trace itself")
    return int(status["Tgid"])


def _processes(word: str, request: Request) -> list[int]:
    excluded = request.excluded
    if word.isascii() and word.isdecimal():
        pid = _process_of(int(word[:20]), "process")
        return [] if pid in excluded else [pid]
    wrappers = [pid for pid in ancestors(os.getpid()) if _starts_us(pid)]
    passed_over = {os.getpid(), *wrappers, *excluded}
    found = [pid for pid in all_pids() if pid not in passed_over and _is_named(pid, word)]
    if not found:
        raise TracingError(f"no process is named {word}; look for it with: pgrep -af {word}")
    namesakes = set(found)
    eldest = [pid for pid in found if namesakes.isdisjoint(ancestors(pid))]
    if request.tree:  # a server's workers have its name
        found = eldest
    if len(found) > 1:
        lines = [f"  {pid:>7}  {' '.join(_arguments(pid))[:100]}" for pid in found[:_LISTED]]
        if len(found) > _LISTED:
            lines.append(f"  and {len(found) - _LISTED} more")
        heading = f"{len(found)} processes are named {word}; choose one, or all with -p"
        tree = f", or {eldest[0]} and its descendants with --tree" if len(eldest) == 1 else ""
        raise UsageError("\n".join([f"{heading} {joined(found)}{tree}", *lines]))
    return found


def _arguments(pid: int) -> list[str]:
    return text_of(pid, "cmdline").rstrip("\0").replace("\n", " ").split("\0")


def _starts_us(pid: int) -> bool:
    """Whether an ancestor is only a wrapper around this run, such as sudo or timeout."""
    ours = _arguments(os.getpid())[-2:]
    return _arguments(pid)[-2:] == ours


def _is_named(pid: int, name: str) -> bool:
    """By the kernel's name for it, which is cut to 15 bytes, or by the program that it runs."""
    comm, arguments = text_of(pid, "comm").removesuffix("\n"), _arguments(pid)
    programs = [os.path.basename(argument) for argument in arguments[:2]]
    cut = os.fsencode(comm) == os.fsencode(name)[:_COMM_LENGTH] and name in programs
    named = cut or name in (comm, arguments[0], programs[0])
    return named and not has_exited(status_of(pid))


def find_user(name: str) -> pwd.struct_passwd:
    """By name or by number."""
    try:
        return pwd.getpwuid(int(name)) if name.isdecimal() else pwd.getpwnam(name)
    except (KeyError, ValueError, OverflowError):
        raise UsageError(f"there is no user {name}; see getent passwd") from None


def _uid(name: str) -> int:
    """A number needs no account: a container's users often have none here."""
    if name.isdecimal() and len(name) <= 10 and int(name) < _NO_UID:
        return int(name)
    return find_user(name).pw_uid


def _checked_cpus(cpus: list[int]) -> list[int]:
    """One that is offline may yet come back."""
    if cpus and (unknown := set(cpus) - set(possible := cpus_that_are("possible"))):
        raise UsageError(f"there is no CPU {min(unknown)}; they go from 0 to {possible[-1]}")
    return sorted(set(cpus))
