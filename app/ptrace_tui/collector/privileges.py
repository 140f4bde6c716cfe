"""What this process is allowed to do."""

import os
from pathlib import Path

from ptrace_tui.collector.perf_events import PerfEvent
from ptrace_tui.errors import TracingError
from ptrace_tui.system.procfs import own_pid, status_of

CAP_IPC_LOCK, CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 14, 21, 38, 39

_EVERY_ID = ["0", "0", "4294967295"]
_PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


class Obstacle(TracingError):
    """What keeps the BPF engine from working here."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}, or use --engine ptrace")
        self.cause, self.remedy = cause, remedy


def as_root(command: str) -> str:
    """As the user would type it. Where root logs in, there may be no sudo."""
    return command if os.geteuid() == 0 and "SUDO_UID" not in os.environ else f"sudo {command}"


def has_capability(capability: int) -> bool:
    return bool(int(status_of(own_pid())["CapEff"], 16) >> capability & 1)


def has_file_capabilities(program: str) -> bool:
    try:
        return "security.capability" in os.listxattr(program)
    except OSError:
        return False


def in_user_namespace() -> bool:
    """Capabilities held in one count for nothing with BPF."""
    mapping = Path("/proc/self/uid_map")
    return mapping.exists() and mapping.read_text().split() != _EVERY_ID


def _lacking() -> list[str]:
    needed = {"CAP_BPF": CAP_BPF, "CAP_PERFMON": CAP_PERFMON}
    return [name for name, bit in needed.items() if not has_capability(bit)]


def perf_is_closed() -> bool:
    """Despite both capabilities. Levels above 2 are distributions' own, so only trying tells."""
    if _lacking() or not _PARANOID.exists() or int(_PARANOID.read_text()) <= 2:
        return False
    try:
        os.close(PerfEvent().open(tid=0))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def closed_perf() -> Obstacle:
    return Obstacle(
        "kernel.perf_event_paranoid keeps perf buffers from CAP_PERFMON",
        f"lower it ({as_root('sysctl kernel.perf_event_paranoid=2')}), or add CAP_SYS_ADMIN",
    )


def may_use_bpf() -> bool:
    return not in_user_namespace() and (
        has_capability(CAP_SYS_ADMIN) or not (_lacking() or perf_is_closed())
    )


def missing_privileges() -> str:
    """Why `may_use_bpf` is false, and the remedy."""
    if in_user_namespace():
        return (
            "BPF is closed to a user namespace, such as a rootless container's; trace from the "
            "host, or use --engine ptrace"
        )
    if not (missing := " and ".join(_lacking())):
        return str(closed_perf())
    return (
        f"tracing with BPF needs {missing}; use sudo (for a container, --cap-add BPF "
        "--cap-add PERFMON), or --engine ptrace"
    )


def kernel_lockdown() -> str:
    """The mode in force: none, integrity or confidentiality."""
    try:
        modes = Path("/sys/kernel/security/lockdown").read_text()
    except OSError:
        return "none"
    return modes.partition("[")[2].partition("]")[0]


def require_bpf_privileges() -> None:
    if not may_use_bpf():
        raise TracingError(missing_privileges())
