"""A thread that was found running."""

from ptrace_tui.decode.decoded import Decoded, notice
from ptrace_tui.decode.values import Shown
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import source_line, stack_for


def decode(session: Session, row: Row) -> Decoded:
    """Its stack may be lost, or still to come."""
    stack = stack_for(session, row)
    if not (function := stack.own_function()):
        return notice(row, {})
    text = function + source_line(stack.own_frames())
    return notice(row, {"function": Shown(("constant", text), function)})
