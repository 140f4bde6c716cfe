"""The lines of a log that are no calls, as the arguments of their rows."""

import re
import struct

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.payload import (
    FILE_FIELD,
    IMAGE,
    LATE,
    OUT,
    Field,
    pack_fields,
    parse_fields,
)
from ptrace_tui.logs.arguments import MALFORMED
from ptrace_tui.logs.layouts import signal_details
from ptrace_tui.logs.numbers import WORD, number
from ptrace_tui.logs.syntax import members
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.signals import SIGNAL_NUMBERS

_SIGNAL = re.compile(r"--- (SIG\w+|\d+)(?: /\* \w+ \*/)? (?:(\{.*\})|\(.*\)) ---").fullmatch
_EXIT = re.compile(
    r"\+\+\+ (?:exited with (\d{1,3})|killed by (SIG\w+|\d+)( \(core dumped\))?) ?\+\+\+"
).fullmatch
_NO_SENDER = -1


def _signal_number(word: str) -> int:
    return SIGNAL_NUMBERS.get(word) or (int(word) if word in map(str, range(1, 65)) else 0)


def signal_of(text: str, abi: Abi) -> tuple[int, int, tuple[int, ...]] | None:
    """Its number, the row's flags and its arguments."""
    if not (found := _SIGNAL(text)) or not (which := _signal_number(found[1])):
        return None
    try:
        own = members(found[2] or "")
        head = (number(own.get(f"si_{n}", "0"), abi) for n in ("code", "pid", "errno"))
        code, sender, errno = head
        words = struct.unpack("<3Q", signal_details(own, abi))
    except MALFORMED:
        return which, EventFlag.NO_RESULT, (0, _NO_SENDER & WORD, 0, 0, 0, 0)
    return which, 0, (code & WORD, (sender or _NO_SENDER) & WORD, errno & WORD, *words)


def status_of(text: str) -> int | None:
    """As wait would give it."""
    if not (found := _EXIT(text)):
        return None
    if found[1]:
        return int(found[1]) % 256 << 8
    which = _signal_number(found[2])
    return which | 0x80 * bool(found[3]) if which else None


def image(program: int, argv: bytes | None, environment: bytes | None) -> bytes:
    """The payload of an exec's row, from those of the call's two lists."""
    fields = [
        field._replace(arg=arg, flags=LATE | IMAGE)
        for arg, payload in enumerate((argv, environment), 1)
        for field in parse_fields(payload or b"")
    ]
    return pack_fields([*fields, Field(0, Part.FILE, OUT, 0, FILE_FIELD.pack(-1, program))])
