"""What a cause is, and sharing time out by samples."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Outsider
from ptrace_tui.store.stacks import Stack

K = TypeVar("K")
CauseKind = Literal["cpu", "queue", "throttled", "disk", "network", "sleep", "outside", "unknown"]

_MOST_PERIODS = 1.5  # that one sample can stand for; a timer is late, and a turn starts anywhere


class Cause(NamedTuple):
    kind: CauseKind
    ns: int
    thread: Thread
    what: str  # printable: `slept in nanosleep (retry.c:41)`
    filter: str
    stack: Stack | None = None  # the commonest
    outsider: Outsider | None = None


def shares(total_ns: int, samples: Mapping[K, int], period_ns: int) -> dict[K, int]:
    """What these numbers of samples account for. If they are too few, it is less than the total."""
    count = sum(samples.values())
    covered = min(total_ns, int(count * period_ns * _MOST_PERIODS))
    found, given, so_far = {}, 0, 0
    for key, number in samples.items():
        so_far += number
        found[key] = covered * so_far // count - given
        given += found[key]
    return found
