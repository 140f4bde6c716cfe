"""A page fault: where in memory, and in which code."""

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.decode.values import UNREAD, FileName, Number, Shown, Value
from ptrace_tui.escape import unicode
from ptrace_tui.format.faults import MEMORY_NAMES, Fault, Memory
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import source_line, stack_for

_NONE = Shown(("comment", "none"), None, on_the_line=False)


def _code(session: Session, row: Row) -> Value:
    """Its stack may be lost, or still to come."""
    stack = stack_for(session, row)
    if not (frames := stack.user_frames()):
        return UNREAD
    own, text = stack.own_frames(), frames[-1].name
    if own[-1] in frames:
        text += source_line(own)
    elif own[-1].symbol:
        text += f" under {own[-1].name}{source_line(own)}"
    else:
        text += source_line(frames)
    return Shown(("call", text), unicode(frames[-1].symbol) or None)


def _memory(kind: int) -> Value:
    if not (name := MEMORY_NAMES.get(kind)):
        return UNREAD
    return Shown(("constant", name), name, on_the_line=kind != Memory.FILE)


def decode(session: Session, row: Row) -> Decoded:
    address, offset, memory = row.raw.args[:3]
    major, of_file = row.call.number == Fault.MAJOR, memory == Memory.FILE
    facts = {
        "file": FileName(row.file) if of_file else _NONE,
        "offset": Number(offset, keep_zero=True) if of_file else _NONE,
        "memory": _memory(memory),
        "symbol": _code(session, row),
        "address": Number(address, 16, keep_zero=True),
        "major": Shown(("constant", str(major).lower()), major, on_the_line=False),
    }
    return Decoded(row.call.kind, row.call.name, list(facts.items()))
