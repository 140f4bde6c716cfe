"""Forks, execs and exits."""

import os

from ptrace_tui.decode.arguments import string_items
from ptrace_tui.decode.decoded import Decoded, notice
from ptrace_tui.decode.values import FileName, Number, Value, word
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import parse_fields, string_list
from ptrace_tui.store.processes import image_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.signals import signal_name


def _exec(session: Session, row: Row) -> dict[str, Value]:
    image, fields = image_of(row.raw, session.names), parse_fields(row.raw.payload)
    _, whole = string_list(fields, Part.ARGV)
    return {
        "program": FileName(image.program),
        "argv": string_items(fields, Part.ARGV, cut=not whole),
        "cwd": FileName(image.directory),
    }


def _exit(status: int) -> dict[str, Value]:
    if os.WIFSIGNALED(status & 0xFFFF):
        return {"signal": word(signal_name(status & 0x7F)), "core_dumped": Number(status >> 7 & 1)}
    return {"status": Number(status >> 8 & 0xFF, keep_zero=True)}


def decode(session: Session, row: Row) -> Decoded:
    if row.call.kind is Kind.EXEC:
        return notice(row, _exec(session, row))
    return notice(row, _exit(row.raw.args[0]) if row.call.kind is Kind.EXIT else {})
