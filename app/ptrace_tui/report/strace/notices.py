"""Signals, exits and stacks as strace writes them."""

import os
import signal
import struct
from collections.abc import Iterator

from ptrace_tui.decode.packed import signal as named_signal
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.siginfo import code_of, details
from ptrace_tui.decode.values import Composite, Remark, Value
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.report.strace.strings import escaped
from ptrace_tui.report.strace.values import Speller
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import Stack
from ptrace_tui.syscalls.signals import signal_name

_TICKS_A_SECOND = 100


def _name(number: int) -> str:
    return signal_name(number).replace("RT_0", "RTMIN")


def _ticks(count: int) -> Value:
    return Remark(f"{count} /* {count / _TICKS_A_SECOND:.2f} s */" if count else "0")


def signal_text(row: Row, style: StraceStyle) -> str:
    abi, number = row.call.abi, row.call.number
    code, _, _, *words = row.raw.args
    members: list[tuple[str, Value]] = [("si_signo", named_signal(number))]
    if not row.raw.flags & EventFlag.NO_RESULT:
        more = details(abi, number, signed(code), struct.pack("<3Q", *words))
        members += [
            (f"si_{n}", v) for n, v in ({"code": code_of(abi, number, signed(code))} | more).items()
        ]
    if number == signal.SIGCHLD and row.raw.result > 0:
        members += [("si_utime", _ticks(words[2])), ("si_stime", _ticks(row.raw.result - 1))]
    return f"--- {_name(number)} {Speller(style, abi)(Composite(members))} ---"


def exit_text(status: int) -> str:
    if os.WIFSIGNALED(status & 0xFFFF):
        return f"+++ killed by {_name(status & 0x7F)}{' (core dumped)' * (status >> 7 & 1)} +++"
    return f"+++ exited with {status >> 8 & 0xFF} +++"


def frame_lines(stack: Stack) -> Iterator[str]:
    """A frame whose line is known has that in place of its offset."""
    for frame in stack.frames:
        if not frame.in_kernel:
            module, symbol, file = (
                escaped(t, "none") for t in (frame.module, frame.symbol, frame.file)
            )
            place = f"{file}:{frame.line}" if file else f"[{frame.offset:#x}]"
            yield f" > {module}({symbol}) {place}"
    if stack.remark:
        yield f" > {stack.remark}"
