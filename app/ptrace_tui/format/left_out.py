"""The processes that an attach did not reach."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A descendant of a target that was already running, and so is not traced."""

    KIND: ClassVar[str] = "leftout"
    pid: int
