"""What the flight recorder was asked to do. Imports nothing heavy."""

from dataclasses import dataclass

DEFAULT_KEEP_NS = 30 * 10**9


@dataclass(frozen=True)
class Catching:
    path: str
    trigger: str  # empty for none: catches are then made by hand, and at the end
    keep_ns: int
    after_ns: int
    catches: int  # 0 for no end
    max_size: int  # of the past that is held, and of all the catches together
    may_name_probes: bool
