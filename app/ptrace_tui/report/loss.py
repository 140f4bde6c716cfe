"""Saying what was not recorded."""

from ptrace_tui.store.session import Session

LOSS_REMEDY = "use a larger -m or a narrower -e"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def loss_sentence(calls: int, other: int) -> str:
    """Empty if nothing was lost."""
    parts = [counted(n, noun) for n, noun in ((calls, "syscall"), (other, "other row")) if n]
    return f"lost {' and '.join(parts)}; {LOSS_REMEDY}" if parts else ""


def session_loss(session: Session) -> str:
    return loss_sentence(session.totals.lost_calls, session.totals.lost_other)
