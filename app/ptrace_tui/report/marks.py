"""Saying what fired a catch."""

from ptrace_tui.escape import printable
from ptrace_tui.store.session import Session
from ptrace_tui.units import counted


def marks_sentence(session: Session) -> str:
    """Empty unless it is a catch."""
    if not session.marks:
        return ""
    first, *others = session.marks
    more = f", and {counted(len(others), 'more match', 'more matches')}" if others else ""
    return f"caught at {first.time_ns / 1e9:.3f} s: {printable(first.text)}{more}"
