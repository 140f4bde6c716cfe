"""How --sched split a stretch of a thread's time, and who woke it."""

from collections.abc import Mapping
from typing import Any

from ptrace_tui.escape import task_name, unicode
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import WAKER_NAMES, Outsider, Waker
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.units import format_duration

_WORDS = {
    "run_ns": "running",
    "throttled_ns": "throttled",
    "queue_ns": "queued",
    "disk_ns": "on the disk",
    "sleep_ns": "asleep",
    "unknown_ns": "unknown",
}
_WAKERS: dict[int, str] = {
    Waker.OUTSIDE: "a thread that is not traced",
    Waker.TIMER: "a timer",
    Waker.DISK: "the disk",
    Waker.NETWORK: "the network",
    Waker.INTERRUPT: "a device",
}


def split_text(parts: Mapping[str, int]) -> str:
    """`700 ms asleep, 2.10 ms queued`, the largest first."""
    times = {name: parts.get(name, 0) for name in _WORDS}
    times["queue_ns"] -= times["throttled_ns"]
    names = sorted((name for name in times if times[name] > 0), key=lambda name: -times[name])
    return ", ".join(f"{format_duration(times[name])} {_WORDS[name]}" for name in names)


def waker_name(session: Session, waker: int, woken_by: int) -> str:
    """Empty if there was none, or it was not seen."""
    who = session.waker_of(woken_by)
    if not who:
        return _WAKERS.get(waker, "")
    return task_name(who.comm, who.tid) + (" (not traced)" if isinstance(who, Outsider) else "")


def who_object(who: Thread | Outsider | None) -> dict[str, Any] | None:
    return {"pid": who.pid, "tid": who.tid, "comm": unicode(who.comm)} if who else None


def waker_members(session: Session, row: Row) -> dict[str, Any]:
    who = session.waker_of(row.raw.woken_by)
    return {"waker": WAKER_NAMES.get(row.raw.waker), "woken_by": who_object(who)}
