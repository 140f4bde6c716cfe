"""What a workload does for the ptrace engine, between its fork and its execve."""

import contextlib
import ctypes
import itertools
import struct

from ptrace_tui.collector.ptrace.untraced import CLONING_CALLS
from ptrace_tui.protocol import Recording, Target
from ptrace_tui.syscalls.abi import Abi, machine_abis, names
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.system.linux import syscall

EXECUTING_CALLS = ("execve", "execveat")
# The tracer has to see these even when they are not recorded.
_ALWAYS_SEEN = (*EXECUTING_CALLS, *CLONING_CALLS, "seccomp", "prctl")

_PR_SET_NO_NEW_PRIVS, _PR_SET_PTRACER = 38, 0x59616D61
_SET_MODE_FILTER, _FLAG_SPEC_ALLOW = 1, 4
_TRACE, _ALLOW = 0x7FF00000, 0x7FFF0000
_LOAD, _JUMP, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x05, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCH_AT = 0, 4
_INSTRUCTION = struct.Struct("=HBBI")


def uses_filter(target: Target, recording: Recording) -> bool:
    """A filter binds its process and their children for good, so it is kept to traces that are
    meant to follow all of them to their end. A target that is tampered with never gets one."""
    chosen = parse_call_set(recording.calls)
    narrowed = bool(chosen.names) or not chosen.inverted or recording.no_syscalls
    ends_early = recording.max_events is not None or recording.time_limit_ns is not None
    whole_family = bool(target.command) and target.inherit and not ends_early
    return whole_family and narrowed and not recording.inject


def call_filter(target: Target, recording: Recording) -> bytes:
    """A seccomp program that stops the workload only at the calls wanted, or nothing."""
    if not uses_filter(target, recording):
        return b""
    program = [(_LOAD, 0, 0, _ARCH_AT)]
    for abi in machine_abis():
        block = _choose_by_number(abi, recording)
        program += [(_JUMP_IF_EQUAL, 1, 0, abi.audit_arch), (_JUMP, 0, 0, len(block)), *block]
    program.append((_RETURN, 0, 0, _TRACE))
    return b"".join(itertools.starmap(_INSTRUCTION.pack, program))


def _choose_by_number(abi: Abi, recording: Recording) -> list[tuple[int, int, int, int]]:
    """One test for each run of numbers with the same action, from the highest down."""
    wanted = () if recording.no_syscalls else parse_call_set(recording.calls)

    def action(number: int) -> int:
        name = names(abi).get(number, f"syscall_{number}")
        return _TRACE if name in wanted or name in _ALWAYS_SEEN else _ALLOW

    edges = {0, *names(abi), *(number + 1 for number in names(abi))}
    runs = [(next(run), taken) for taken, run in itertools.groupby(sorted(edges), action)]
    block = [(_LOAD, 0, 0, _NUMBER_AT)]
    for first, taken in reversed(runs[1:]):
        block += [(_JUMP_IF_AT_LEAST, 0, 1, first), (_RETURN, 0, 0, taken)]
    return [*block, (_RETURN, 0, 0, runs[0][1])]


def allow_tracer(viewer: int) -> None:
    """Yama lets only ancestors attach. This adds the viewer's descendants, such as the tracer."""
    with contextlib.suppress(OSError):  # there is no Yama
        syscall("prctl", _PR_SET_PTRACER, viewer, 0, 0, 0)


def install_filter(program: bytes) -> None:
    """Call it once the tracer is attached. If it fails, the tracer stops at every call instead."""
    if not program:
        return
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION.size, ctypes.addressof(code))
    with contextlib.suppress(OSError):
        try:
            syscall("seccomp", _SET_MODE_FILTER, _FLAG_SPEC_ALLOW, header)
        except PermissionError:
            syscall("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            syscall("seccomp", _SET_MODE_FILTER, _FLAG_SPEC_ALLOW, header)
