"""What the BPF engine needs of a machine, besides privileges.

A kernel is judged by its features and never by its number, since distributions backport them.
"""

import os

from ptrace_tui.collector.privileges import Obstacle, kernel_lockdown, may_use_bpf
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.symbols.btf import VMLINUX
from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import RAW_TRACEPOINT_PROGRAM, load_program
from ptrace_tui.system.opcodes import assemble

_NEWEST_HELPERS = "task_pt_regs", "get_attach_cookie"  # those of bpf/helpers.h
_CURRENT_TASK, _TASK_REGISTERS = 158, 175
_NEWER_KERNEL = "boot Linux 5.15 or later"


def check_btf() -> None:
    if not os.access(VMLINUX, os.R_OK):
        remedy = "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF"
        raise Obstacle(f"the kernel has no BTF at {VMLINUX}", remedy)


def check_lockdown() -> None:
    if kernel_lockdown() == "confidentiality":
        raise Obstacle("the kernel is locked down", "boot with lockdown=integrity")


def _check_helpers_names() -> None:
    btf = VMLINUX.read_bytes()
    for name in _NEWEST_HELPERS:
        if f"\0BPF_FUNC_{name}\0".encode() not in btf:
            raise Obstacle(f"the kernel lacks the BPF helper {name}", _NEWER_KERNEL)


def check_helpers() -> None:
    """With privileges, by loading a program that calls one. Without, BTF tells which there are."""
    if not may_use_bpf():
        _check_helpers_names()
        return
    trial = [
        (op.CALL, 0, 0, _CURRENT_TASK),
        (op.COPY, 1, 0, 0),
        (op.CALL, 0, 0, _TASK_REGISTERS),
        (op.MOVE, 0, 0, 0),
        (op.EXIT, 0, 0, 0),
    ]
    try:
        os.close(load_program(RAW_TRACEPOINT_PROGRAM, assemble(trial), 0, 0))
    except OSError as error:
        if shortage_behind(error):
            raise
        _check_helpers_names()
        raise Obstacle(
            f"the kernel refuses a tracing program ({error.strerror})",
            "allow bpf() in the seccomp or security policy, on a kernel with CONFIG_BPF_EVENTS",
        ) from None


def check_kernel() -> None:
    check_lockdown()
    check_btf()
    check_helpers()
