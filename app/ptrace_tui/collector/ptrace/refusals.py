"""What the ptrace engine cannot do, and why the kernel would not let it attach."""

import os
from pathlib import Path

from ptrace_tui.collector.privileges import has_capability
from ptrace_tui.errors import UsageError
from ptrace_tui.protocol import Recording, Target
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.system.procfs import status_of

_CAP_SYS_PTRACE = 19
_YAMA_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


def needing_bpf(target: Target, recording: Recording) -> list[str]:
    """The options in force that only the BPF engine has."""
    options = {
        "--probe": recording.probes,
        "--tls": recording.tls,
        "-a": target.everything,
        "-u": target.uid is not None,
        "-G": target.cgroup,
        "-C": target.cpus,
        "-k": recording.stacks,
        "--sched": recording.sched,
        "--sample": recording.sample,
        "-F": recording.faults,
        "-e SYSTEM:NAME": parse_call_set(recording.calls).tracepoints,
    }
    return [
        option for option, given in options.items() if given and option not in recording.implied
    ]


def check_options(target: Target, recording: Recording) -> None:
    if options := needing_bpf(target, recording):
        if recording.inject:
            raise UsageError(f"{options[0]} needs BPF, and faults need ptrace; drop one")
        raise UsageError(f"{options[0]} needs BPF; leave it out, or leave out --engine ptrace")


def yama_scope() -> int:
    return int(_YAMA_SCOPE.read_text()) if _YAMA_SCOPE.exists() else 0


def explain_refusal(tid: int, *, workload: bool) -> str:
    """Why PTRACE_SEIZE failed, and the remedy."""
    who = "the command" if workload else f"process {tid}"
    status, capable, scope = status_of(tid), has_capability(_CAP_SYS_PTRACE), yama_scope()
    if not status:
        return f"there is no process {tid}; check the id with ps"
    if status["State"].startswith("Z"):
        return f"{who} has exited, and only waits for its parent to notice"
    if (tracer := status["TracerPid"]) != "0":
        return (
            f"{who} is already traced by process {tracer}, and ptrace allows one tracer; "
            "end that one, or use --engine bpf"
        )
    if set(status["Uid"].split()[:3]) != {str(os.getuid())} and not capable:
        return f"{who} belongs to another user; use sudo (for a container, --cap-add SYS_PTRACE)"
    if scope >= 3:
        return "Yama has switched ptrace off until the next boot (ptrace_scope 3); use --engine bpf"
    if not capable and scope > workload:
        return (
            f"Yama (ptrace_scope {scope}) forbids attaching to {who}; use sudo, or allow it with: "
            f"sudo sysctl kernel.yama.ptrace_scope={int(workload)}"
        )
    if not capable and not os.access(f"/proc/{tid}/mem", os.R_OK):
        return (
            f"{who} is set-uid or has made itself undumpable, which closes it to ptrace; use sudo"
        )
    if status_of(os.getpid()).get("Seccomp") == "2":
        return (
            "a seccomp policy, probably this container's, forbids ptrace; start the container "
            "with --cap-add SYS_PTRACE, or trace from the host"
        )
    return (
        f"the kernel refuses ptrace on {who}: it is a kernel thread, has more privileges than "
        "we do, or is guarded by AppArmor or SELinux; use sudo with --engine bpf"
    )
