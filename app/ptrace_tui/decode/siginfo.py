"""Decoding siginfo, whose members depend on the signal and on its code."""

import signal as signals
import struct

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter, signal
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.structs import reads
from ptrace_tui.decode.values import Composite, Number, Text, Value, word
from ptrace_tui.syscalls.abi import BY_AUDIT_ARCH, Abi, names
from ptrace_tui.syscalls.forms import SigInfo
from ptrace_tui.syscalls.signals import SI_KERNEL, SI_SIGIO, SI_TIMER, SI_TKILL
from ptrace_tui.syscalls.types import ArgumentSite, Enum, Errno

_CLD_EXITED = 1
_LAST_POLL_CODE = 6
_SENT = Enum("SI_", "USER KERNEL QUEUE TIMER MESGQ ASYNCIO SIGIO TKILL DETHREAD ASYNCNL")
_POLL = Enum("", "POLL_(IN|OUT|MSG|ERR|PRI|HUP)")
_FAULTS: dict[int, Enum] = {
    signals.SIGILL: Enum("", r"ILL_\w+"),
    signals.SIGTRAP: Enum("", r"TRAP_[A-Z]+"),
    signals.SIGBUS: Enum("", r"BUS_\w+"),
    signals.SIGFPE: Enum("", r"FPE_\w+"),
    signals.SIGSEGV: Enum("", r"SEGV_\w+"),
}
_RAISED: dict[int, Enum] = _FAULTS | {
    signals.SIGCHLD: Enum("", r"CLD_\w+"),
    signals.SIGSYS: Enum("", "SYS_(SECCOMP|USER_DISPATCH)"),
}


def code_of(abi: Abi, number: int, code: int) -> Value:
    kind = _RAISED.get(number, _POLL) if 0 < code < SI_KERNEL else _SENT
    return converter(kind, abi)(code)


def child_status(code: int, status: int) -> Value:
    return Number(status, keep_zero=True) if code == _CLD_EXITED else signal(status)


def details(abi: Abi, number: int, code: int, union: bytes) -> dict[str, Value]:
    """The members of the union that are in use, without their `si_`."""
    union, long = union.ljust(24, b"\0"), "Q" if abi.word == 8 else "I"
    first, second, value = struct.unpack_from(f"<iI{long}", union)
    address, after, arch = struct.unpack_from(f"<{long}iI", union)
    sender: dict[str, Value] = {"pid": Number(first), "uid": Number(second, keep_zero=True)}
    if code in (0, SI_TKILL):
        return sender
    if code == SI_TIMER:
        timer = Number(first, keep_zero=True)
        return {"timerid": timer, "overrun": Number(signed(second)), "value": Number(value, 16)}
    if code >= SI_KERNEL:
        return {}
    if code < 0 and code != SI_SIGIO:
        return sender | {"value": Number(value, 16)}
    if code > 0 and number in _FAULTS:
        return {"addr": Number(address, 16, keep_zero=True)}
    if code > 0 and number == signals.SIGCHLD:
        return sender | {"status": child_status(code, signed(value))}
    if code > 0 and number == signals.SIGSYS:
        name = names(BY_AUDIT_ARCH.get(arch, abi)).get(after)
        call = word(name) if name else Number(after, keep_zero=True)
        return {"call_addr": Number(address, 16), "syscall": call}
    if code > _LAST_POLL_CODE:
        return sender
    return {"band": Number(address, 16), "fd": Number(after, keep_zero=True)}


@reads(SigInfo)
def _siginfo(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    if len(data) < 16:
        return Text(data, cut)
    number, error, code = struct.unpack_from("<iii", data)
    members = [("si_signo", signal(number))]
    if number:  # waitid with WNOHANG leaves zeros
        members.append(("si_code", code_of(site.abi, number, code)))
        if error:
            members.append(("si_errno", converter(Errno, site.abi)(error)))
        union = data[8 + site.abi.word :]
        members += [(f"si_{n}", v) for n, v in details(site.abi, number, code, union).items()]
    return Composite(members)
