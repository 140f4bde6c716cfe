"""The ptrace requests that the tracer makes."""

import ctypes
import errno
import os
import signal
import struct
from enum import IntEnum

from ptrace_tui.syscalls.abi import BY_AUDIT_ARCH, Abi
from ptrace_tui.system.linux import checked, libc

CONT, DETACH, SYSCALL, LISTEN = 7, 17, 24, 0x4208
_GETEVENTMSG, _GETSIGINFO, _SEIZE, _INTERRUPT = 0x4201, 0x4202, 0x4206, 0x4207
_PEEKSIGINFO, _GETSIGMASK, _GET_SYSCALL_INFO = 0x4209, 0x420A, 0x420E
_POKEDATA, _POKEUSER, _GETREGSET, _SETREGSET = 5, 6, 0x4204, 0x4205
_NT_PRSTATUS, _NT_ARM_SYSTEM_CALL = 1, 0x404
_RESULT_AT, _NUMBER_AT = 80, 120  # rax and orig_rax, in struct user
_FIRST_ARGUMENT_AT = {Abi.X86_64: 112, Abi.I386: 40}  # rdi and rbx, in struct user
_TRACESYSGOOD = 1
_WALL = 0x40000000

SYSCALL_STOP = 0x85  # SIGTRAP, with the bit that TRACESYSGOOD adds
ENTRY, EXIT, SECCOMP = 1, 2, 3  # the kinds of stop that syscall_info tells apart


class PtraceEvent(IntEnum):
    FORK = 1
    VFORK = 2
    CLONE = 3
    EXEC = 4
    SECCOMP = 7
    STOP = 128


BIRTHS = PtraceEvent.FORK, PtraceEvent.VFORK, PtraceEvent.CLONE
_STOPPING = signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU
_SYSCALL_INFO = struct.Struct("=B3xI16xq6Q")
_SIGINFO = struct.Struct("=iii4x4Q80x")
_SIGNALS_PEEKED = 4

_ptrace, _waitpid = libc.ptrace, libc.waitpid
_answer = ctypes.create_string_buffer(_SIGINFO.size * _SIGNALS_PEEKED)
_status = ctypes.c_int()
_STATUS = ctypes.byref(_status)


def request(what: int, tid: int, address: object = 0, data: object = 0) -> int:
    """Raises OSError: ProcessLookupError if the thread has been killed since it stopped."""
    return checked(_ptrace(what, tid, address, data))


def seize(tid: int, *, seccomp: bool) -> None:
    """Attaches, with no signal sent. The thread stops once, to be set going from call to call."""
    events = [*BIRTHS, PtraceEvent.EXEC]
    if seccomp:
        events.append(PtraceEvent.SECCOMP)
    request(_SEIZE, tid, 0, _TRACESYSGOOD | sum(1 << event for event in events))
    request(_INTERRUPT, tid)


def resume(tid: int, status: int, how: int) -> None:
    """Lets a thread go on as if it had no tracer: with its signal, or stopped by job control."""
    number, event = os.WSTOPSIG(status), status >> 16
    if event == PtraceEvent.STOP and number in _STOPPING and how != DETACH:
        request(LISTEN, tid)
    else:
        request(how, tid, 0, 0 if event or number == SYSCALL_STOP else number)


def wait(options: int = 0) -> tuple[int, int]:
    """A tid and its status. The tid is 0 if a signal came first, and -1 if no tracee is left."""
    tid = _waitpid(-1, _STATUS, _WALL | options)  # os.waitpid would go on after a signal
    if tid == -1 and ctypes.get_errno() != errno.ECHILD:
        tid = 0
    return tid, _status.value


def syscall_info(tid: int) -> tuple[int, Abi, int, list[int]]:
    """The kind of stop, the ABI, the call's number (at exit, its result) and its arguments."""
    request(_GET_SYSCALL_INFO, tid, _SYSCALL_INFO.size, _answer)
    kind, arch, value, *args = _SYSCALL_INFO.unpack_from(_answer)
    return kind, BY_AUDIT_ARCH[arch], value, args


def event_message(tid: int) -> int:
    request(_GETEVENTMSG, tid, 0, _answer)
    return int.from_bytes(_answer.raw[:8], "little")


def signal_info(tid: int) -> tuple[int, ...]:
    """The number, errno and code of the signal being delivered, and four words of details."""
    request(_GETSIGINFO, tid, 0, _answer)
    return _SIGINFO.unpack_from(_answer)


def pending_signals(tid: int) -> list[int]:
    """The first few that are queued for this thread alone."""
    count = request(_PEEKSIGINFO, tid, struct.pack("=QIi", 0, 0, _SIGNALS_PEEKED), _answer)
    return [info[0] for info in _SIGINFO.iter_unpack(_answer.raw[: count * _SIGINFO.size])]


def blocked_signals(tid: int) -> int:
    request(_GETSIGMASK, tid, 8, _answer)
    return int.from_bytes(_answer.raw[:8], "little")


def write_word(tid: int, address: int, value: int) -> None:
    request(_POKEDATA, tid, ctypes.c_void_p(address), ctypes.c_ulong(value))


def set_first_argument(tid: int, abi: Abi, value: int) -> None:
    if abi in _FIRST_ARGUMENT_AT:
        request(_POKEUSER, tid, _FIRST_ARGUMENT_AT[abi], ctypes.c_ulong(value))
        return
    registers = (ctypes.c_size_t * 2)(ctypes.addressof(_answer), len(_answer))
    request(_GETREGSET, tid, _NT_PRSTATUS, registers)
    ctypes.memmove(_answer, value.to_bytes(8, "little"), abi.word)
    request(_SETREGSET, tid, _NT_PRSTATUS, registers)


def set_result(tid: int, abi: Abi, value: int) -> None:
    if abi in _FIRST_ARGUMENT_AT:
        request(_POKEUSER, tid, _RESULT_AT, ctypes.c_long(value))
    else:
        set_first_argument(tid, abi, value % 2**64)


def replace_call(tid: int, abi: Abi, number: int, result: int) -> None:
    """At its entry. With the number -1 no call is made, and the result stands."""
    if abi in _FIRST_ARGUMENT_AT:
        set_result(tid, abi, result)
        request(_POKEUSER, tid, _NUMBER_AT, ctypes.c_long(number))
        return
    value = ctypes.c_int(number)
    request(_SETREGSET, tid, _NT_ARM_SYSTEM_CALL, (ctypes.c_size_t * 2)(ctypes.addressof(value), 4))
    set_result(tid, abi, result)
