"""A thread that was found running."""

from ptrace_tui.decode.decoded import Decoded, notice
from ptrace_tui.decode.values import word
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import stack_for


def decode(session: Session, row: Row) -> Decoded:
    """Its stack may be lost, or still to come."""
    function = stack_for(session, row).own_function()
    return notice(row, {"function": word(function)} if function else {})
