"""Saying what was not recorded."""

from ptrace_tui.store.session import Session
from ptrace_tui.units import counted

LOSS_REMEDY = "use a larger -m or a narrower -e"


def loss_sentence(calls: int, other: int) -> str:
    """Empty if nothing was lost."""
    parts = [counted(n, noun) for n, noun in ((calls, "syscall"), (other, "other row")) if n]
    return f"lost {' and '.join(parts)}; {LOSS_REMEDY}" if parts else ""


def session_loss(session: Session) -> str:
    return loss_sentence(session.totals.lost_calls, session.totals.lost_other)
