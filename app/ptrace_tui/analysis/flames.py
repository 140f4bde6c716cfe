"""Stacks with the time that they stand for, on a CPU or off it, as a tree."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.escape import printable
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import Stack, StackFrame, has_stacks

Weights = Mapping[tuple[bytes, int], int]  # by a thread's name and a stack's id

_CUT, _LOST = "[unknown callers]", "[lost stack]"


def waited_ns(session: Session, durations: Any, sleeps: Any, disks: Any) -> NDArray[np.int64]:
    """The time off a CPU that the stacks of some calls stand for.

    Without --sched all of a call counts. Without -k only some short waits have a stack, and each
    of those stands for a sample's time.
    """
    waits = np.where(sleeps < 0, durations, sleeps + disks)
    found: NDArray[np.int64] = np.maximum(
        waits, 0 if has_stacks(session) else session.scheduling.sample_period_ns
    )
    return found


def labels(comm: bytes, stack: Stack | None) -> list[tuple[str, StackFrame | None]]:
    """The thread's name, then its functions from the outermost on."""
    if not stack:
        return [(printable(comm), None), (_LOST, None)]
    cut = [(_CUT, None)] if stack.remark else []
    return [(printable(comm), None), *cut, *((f.function, f) for f in reversed(stack.frames))]


@dataclass
class Flame:
    name: str
    frame: StackFrame | None = None
    ns: int = 0
    stacks: set[int] = field(default_factory=set)
    comm: bytes = b""
    children: dict[str, "Flame"] = field(default_factory=dict)

    def ranked(self) -> list["Flame"]:
        return sorted(self.children.values(), key=lambda child: (-child.ns, child.name))


def grow_flame(weights: Weights, stacks: Mapping[int, Stack]) -> Flame:
    root = Flame("all", ns=sum(weights.values()))
    for (comm, number), ns in sorted(weights.items(), key=lambda item: -item[1]):
        node = root
        for name, frame in labels(comm, stacks.get(number)):
            node = node.children.get(name) or node.children.setdefault(
                name, Flame(name, frame, comm=comm)
            )
            node.ns += ns
            node.stacks.add(number)
    return root
