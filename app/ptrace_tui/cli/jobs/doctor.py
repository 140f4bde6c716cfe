"""--doctor: what works here, and how to mend the rest."""

import mmap
import os
import resource
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ptrace_tui.cli.advice import with_sudo_command
from ptrace_tui.cli.jobs.trial import trial_failure
from ptrace_tui.collector.bpf.loader.bcc_package import bcc_version, usable_bcc
from ptrace_tui.collector.bpf.loader.requirements import check_btf, check_helpers, check_lockdown
from ptrace_tui.collector.bpf.rings.all import DEFAULT_RING
from ptrace_tui.collector.bpf.tracepoints import kernel_preempts_programs, perf_numbers
from ptrace_tui.collector.privileges import (
    CAP_IPC_LOCK,
    CAP_SYS_ADMIN,
    Obstacle,
    has_capability,
    kernel_lockdown,
    missing_privileges,
)
from ptrace_tui.control.access import Access, bpf_access
from ptrace_tui.control.cgroups import cgroup_root
from ptrace_tui.errors import UserError
from ptrace_tui.escape import printable
from ptrace_tui.symbols.btf import VMLINUX
from ptrace_tui.system.cpus import cpus_that_are
from ptrace_tui.units import format_size

OK, LIMITED, BROKEN = "ok", "limited", "FAILED"

_MACHINES = ("x86_64", "aarch64")
_ENOUGH_DESCRIPTORS = 4096


class Check(NamedTuple):
    subject: str
    verdict: str
    finding: str  # unless all is well, it ends with the remedy


def _judged(subject: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(subject, OK, examine())
    except Obstacle as obstacle:
        return Check(subject, BROKEN, f"{obstacle.cause}; {obstacle.remedy}")


def _kernel() -> str:
    system = os.uname()
    found = f"Linux {system.release} on {system.machine}"
    if system.machine not in _MACHINES:
        raise Obstacle(found, "tracing needs x86-64 or aarch64")
    if os.access(VMLINUX, os.R_OK):  # else BTF's own line says so
        check_helpers()
    return found


def _btf() -> str:
    check_btf()
    return str(VMLINUX)


def _bcc() -> str:
    package = usable_bcc()
    return f"{bcc_version(package)} in {package}" if bcc_version(package) else str(package)


def _privileges() -> Check:
    if bpf_access() is Access.NONE:
        return Check("privileges", BROKEN, missing_privileges())
    return Check("privileges", OK, bpf_access().value)


def _lockdown() -> str:
    check_lockdown()
    return kernel_lockdown()


def _collector_has(capability: int) -> bool:
    return bpf_access() in (Access.SUDO, Access.SUDO_PASSWORD) or has_capability(capability)


def _locked_memory() -> Check:
    limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    if _collector_has(CAP_IPC_LOCK) or limit == resource.RLIM_INFINITY:
        return Check("locked memory", OK, "no limit applies to the collector")
    if limit >= len(cpus_that_are("online")) * (DEFAULT_RING + mmap.PAGESIZE):
        return Check("locked memory", OK, format_size(limit))
    remedy = "so buffers will be smaller; raise ulimit -l, or add CAP_IPC_LOCK"
    return Check("locked memory", LIMITED, f"{format_size(limit)}, {remedy}")


def _open_files() -> Check:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if limit >= _ENOUGH_DESCRIPTORS:
        return Check("open files", OK, f"{limit:,}")
    remedy = "so --buffers pid has rings for few threads; raise ulimit -n"
    return Check("open files", LIMITED, f"{limit:,}, {remedy}")


def _preemption() -> Check:
    if not kernel_preempts_programs():
        return Check("preemption", OK, "this kernel does not preempt BPF programs")
    if _collector_has(CAP_SYS_ADMIN) or perf_numbers():
        return Check("preemption", OK, "programs attach through perf, which keeps it off")
    remedy = "so a busy target will lose calls; use sudo, or make /sys/kernel/tracing readable"
    return Check("preemption", LIMITED, f"this kernel preempts BPF programs, {remedy}")


def _probes(kind: str, what: str) -> Check:
    if not Path("/sys/bus/event_source/devices", kind).exists():
        remedy = f"boot a kernel built with CONFIG_{kind.upper()}_EVENTS"
        return Check(f"{kind}s", LIMITED, f"this kernel cannot probe {what}; {remedy}")
    if not _collector_has(CAP_SYS_ADMIN):
        return Check(f"{kind}s", LIMITED, f"probing {what} may need CAP_SYS_ADMIN; use sudo")
    return Check(f"{kind}s", OK, f"{what} can be probed")


def _uprobes(*, bpf_works: bool) -> Check:
    check = _probes("uprobe", "programs' functions")
    if check.verdict != OK or not bpf_works:
        return check
    if failure := trial_failure("bpf", probing=True):
        return Check("uprobes", LIMITED, failure)
    return Check("uprobes", OK, "a function of the C library was probed")


def _cgroups() -> Check:
    try:
        return Check("cgroups", OK, f"v2 at {cgroup_root()}")
    except UserError as error:
        return Check("cgroups", LIMITED, str(error))


def _ptrace() -> Check:
    if failure := trial_failure("ptrace"):
        return Check("ptrace", LIMITED, failure)
    return Check("ptrace", OK, "a command was traced with the slower engine")


def _bpf_trial() -> Check:
    """The one check that also meets the compiler, security modules and the verifier."""
    if bpf_access() is Access.SUDO_PASSWORD:
        return Check("trial", LIMITED, "not run, as sudo wants a password; run sudo -v first")
    if failure := trial_failure("bpf"):
        return Check("trial", BROKEN, failure)
    return Check("trial", OK, "a command was traced with BPF")


def run_doctor() -> int:
    """1 if syscalls cannot be traced with BPF."""
    needs = [
        _judged("kernel", _kernel),
        _judged("BTF", _btf),
        _judged("bcc", _bcc),
        _privileges(),
        _judged("lockdown", _lockdown),
    ]
    trials = [_bpf_trial()] if all(check.verdict == OK for check in needs) else []
    checks = [
        *needs,
        _locked_memory(),
        _open_files(),
        _preemption(),
        _probes("kprobe", "kernel functions"),
        _uprobes(bpf_works=any(trial.verdict == OK for trial in trials)),
        _cgroups(),
        _ptrace(),
        *trials,
    ]
    for subject, verdict, finding in checks:
        lines = map(printable, with_sudo_command(finding, ["--doctor"]).split("\n"))
        print(f"{verdict:8} {subject:14}", f"\n{'':24}".join(lines))
    return int(any(check.verdict == BROKEN for check in checks))
