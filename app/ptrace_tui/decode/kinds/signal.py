"""A signal that was delivered."""

import struct

from ptrace_tui.decode.decoded import Decoded, notice
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.siginfo import code_of, details
from ptrace_tui.decode.values import NULL, UNREAD, Number
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


def decode(session: Session, row: Row) -> Decoded:
    """The sender is numbered as we see it, and siginfo's own pid as the receiver does."""
    if row.raw.flags & EventFlag.NO_RESULT:  # a log that does not show its siginfo
        return notice(row, {"code": UNREAD, "sender": NULL})
    abi, number = row.call.abi, row.call.number
    code, sender, _, *words = row.raw.args
    facts = details(abi, number, signed(code), struct.pack("<3Q", *words))
    facts.pop("pid", None)
    who = Number(signed(sender)) if signed(sender) > 0 else NULL
    return notice(row, {"code": code_of(abi, number, signed(code)), "sender": who} | facts)
