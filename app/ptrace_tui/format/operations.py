"""What is stored of io_uring's operations, besides what a syscall's row has."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ptrace_tui.format.cstruct import CStruct
from ptrace_tui.format.payload import Field
from ptrace_tui.syscalls.plan import Part

RING_FACTS = CStruct(
    "ring_facts",
    "Q user_data, I completion_flags, I file_index, H buffer, H options, B flags, B unseen, 2x",
)


class RingFacts(NamedTuple):
    """The content of a Part.RING."""

    user_data: int = 0
    completion_flags: int = 0
    file_index: int = 0  # the submission's: a slot plus one
    buffer: int = 0  # the index of a fixed buffer, or the group to choose one from
    options: int = 0  # the submission's `ioprio`
    flags: int = 0
    unseen: int = 0  # the submission was not seen, so most arguments are unknown


def ring_facts(fields: list[Field]) -> RingFacts | None:
    for field in reversed(fields):
        if field.part == Part.RING and len(field.data) >= RING_FACTS.size:
            return RingFacts(*RING_FACTS.unpack_from(field.data))
    return None


@dataclass(frozen=True, slots=True)
class Landed:
    """An operation that a `blocked` chunk showed is no longer in flight."""

    KIND: ClassVar[str] = "landed"
    tid: int
    began_ns: int
