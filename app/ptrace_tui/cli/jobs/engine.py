"""Choosing the engine for `--engine auto`."""

import os

from ptrace_tui.cli.messages import warn
from ptrace_tui.collector.bpf.loader.bcc_package import usable_bcc
from ptrace_tui.collector.bpf.loader.requirements import check_kernel
from ptrace_tui.collector.privileges import (
    Obstacle,
    closed_perf,
    in_user_namespace,
    may_use_bpf,
    perf_is_closed,
)
from ptrace_tui.control.access import Access, bpf_access
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Recording, Target


def _check_access() -> None:
    if bpf_access() is not Access.NONE:
        return
    if in_user_namespace():
        raise Obstacle("this is a user namespace", "trace from the host")
    if perf_is_closed():
        raise closed_perf()
    if os.geteuid() == 0:
        remedy = "start the container with --cap-add BPF --cap-add PERFMON"
        raise Obstacle("root lacks CAP_BPF or CAP_PERFMON here", remedy)
    raise Obstacle("there is neither root nor a usable sudo", "run as root")


def _obstacles() -> list[Obstacle]:
    found = []
    for check in (_check_access, usable_bcc, check_kernel):
        try:
            check()
        except Obstacle as obstacle:
            found.append(obstacle)
    return found


def choose_engine(wanted: str, target: Target, recording: Recording) -> str:
    """`bpf` or `ptrace`, for a trace on this machine. `wanted` is the value of --engine."""
    if recording.snapshot:  # it makes do with whatever privileges there are
        return recording.engine
    obstacles = _obstacles() if wanted == "auto" else []
    if wanted != "ptrace" and not obstacles:
        return "bpf"
    from ptrace_tui.collector.ptrace.refusals import check_options, needing_bpf  # slow to import

    if wanted == "ptrace":
        check_options(target, recording)
        return wanted
    why = " and ".join(obstacle.cause for obstacle in obstacles)
    remedy = " and ".join(obstacle.remedy for obstacle in obstacles)
    if options := needing_bpf(target, recording):
        raise TracingError(f"{options[0]} needs BPF, but {why}; {remedy}")
    if not target.command:
        raise TracingError(
            f"cannot attach with BPF: {why}; {remedy}. --engine ptrace can attach instead, but it "
            "slows the process and interrupts the call that it is in"
        )
    warn(f"tracing with ptrace, which is slower, since {why}; for BPF, {remedy}")
    return "ptrace"


def engine_without_asking(wanted: str, recording: Recording) -> str:
    """For --strace, which scripts run: it never turns to sudo, nor says which engine it took."""
    if wanted != "auto" or recording.stacks:
        return wanted
    return "bpf" if may_use_bpf() and not _obstacles() else "ptrace"
