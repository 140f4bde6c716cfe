"""Rows that are no calls: signals, forks, execs, exits and losses."""

import os
import struct

from ptrace_tui.decode.arguments import string_items
from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.siginfo import code_of, details
from ptrace_tui.decode.values import NULL, FileName, Number, Value, word
from ptrace_tui.format.events import Kind
from ptrace_tui.format.payload import parse_fields, string_list
from ptrace_tui.store.processes import image_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.signals import signal_name


def _signal(row: Row) -> dict[str, Value]:
    """The sender is numbered as we see it, and siginfo's own pid as the receiver does."""
    abi, number = row.call.abi, row.call.number
    code, sender, _, *words = row.raw.args
    facts = details(abi, number, signed(code), struct.pack("<3Q", *words))
    facts.pop("pid", None)
    who = Number(signed(sender)) if signed(sender) > 0 else NULL
    return {"code": code_of(abi, number, signed(code)), "sender": who} | facts


def _exec(session: Session, row: Row) -> dict[str, Value]:
    image, fields = image_of(row.raw, session.names), parse_fields(row.raw.payload)
    _, whole = string_list(fields, Part.ARGV)
    return {
        "program": FileName(image.program),
        "argv": string_items(fields, Part.ARGV, cut=not whole),
        "cwd": FileName(image.directory),
    }


def _facts(session: Session, row: Row) -> dict[str, Value]:
    args = row.raw.args
    match row.call.kind:
        case Kind.SIGNAL:
            return _signal(row)
        case Kind.FORK:
            return {"child_pid": Number(args[0]), "child_tid": Number(args[1])}
        case Kind.EXEC:
            return _exec(session, row)
        case Kind.EXIT if os.WIFSIGNALED(args[0] & 0xFFFF):
            return {
                "signal": word(signal_name(args[0] & 0x7F)),
                "core_dumped": Number(args[0] >> 7 & 1),
            }
        case Kind.EXIT:
            return {"status": Number(args[0] >> 8 & 0xFF, keep_zero=True)}
        case Kind.LOST:
            return {"count": Number(args[0], keep_zero=True), "other": Number(args[1])}
    return {}


def decode_notice(session: Session, row: Row) -> Decoded:
    return Decoded(row.call.kind, row.call.name, list(_facts(session, row).items()))
