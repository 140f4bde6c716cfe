"""The first chunk of a session: where, when and how it was recorded."""

import dataclasses
import json
import time
from dataclasses import dataclass, field
from typing import Any

from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.records import HeaderEntry

FROM_A_LOG = "strace"  # as the engine


@dataclass(frozen=True)
class Header:
    version: str = ""  # of ptrace-tui
    host: str = ""
    kernel: str = ""
    abi: str = ""
    engine: str = ""
    wall_ns: int = 0  # Unix time at which the session's clock reads 0
    target: str = ""  # in words: a command line, or "pid 42"
    command: list[str] = field(default_factory=list)  # empty unless a workload was run
    pids: list[int] = field(default_factory=list)
    viewer: int = 0  # the pid of the ptrace-tui that started the trace
    restrictions: list[str] = field(default_factory=list)  # options that left calls out
    options: dict[str, Any] = field(default_factory=dict)
    netlink_families: dict[str, int] = field(default_factory=dict)  # the generic ones, by name

    @property
    def has_times(self) -> bool:
        """If not, the times of its rows only give their order."""
        return not self.options.get("no_times")

    @property
    def is_timed(self) -> bool:
        """Whether it says when each call began and ended, to a millisecond or better."""
        return not (self.options.get("coarse_times") or self.options.get("no_durations"))

    @property
    def injections(self) -> list[str]:
        """As they were given to -e."""
        given = self.options.get("inject")
        return list(map(str, given)) if isinstance(given, list) else []

    @property
    def clock_ns(self) -> int | None:
        """As `wall_ns`, for showing times of day. The date is made up if the log had none."""
        of_day = self.options.get("time_of_day_ns")
        if type(of_day) is int and 0 <= of_day < 1 << 60:
            return int(time.mktime((2001, 1, 10, 0, 0, 0, 0, 0, -1))) * 10**9 + of_day
        return self.wall_ns if self.wall_ns or self.engine != FROM_A_LOG else None

    def to_records(self) -> list[HeaderEntry]:
        return [
            HeaderEntry(key, json.dumps(value)) for key, value in dataclasses.asdict(self).items()
        ]

    @classmethod
    def from_records(cls, settings: list[HeaderEntry]) -> "Header":
        defaults = dataclasses.asdict(cls())
        try:
            values = {s.key: json.loads(s.value) for s in settings if s.key in defaults}
        except (ValueError, RecursionError):
            raise Damaged("the header is not JSON") from None
        for key, value in values.items():
            item = int if key == "pids" else str
            wrong_items = isinstance(value, list) and not all(type(v) is item for v in value)
            if type(value) is not type(defaults[key]) or wrong_items:
                raise Damaged(f"the header's {key} has the wrong type")
        if not 0 <= values.get("wall_ns", 0) < 2**63:
            raise Damaged("the header's time is out of range")
        return cls(**values)
