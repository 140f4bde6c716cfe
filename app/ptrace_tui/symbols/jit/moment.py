"""What was known of a process's generated code while some of its stacks were taken."""

from typing import NamedTuple

from ptrace_tui.symbols.jit.perf_map import PerfMap


class Moment(NamedTuple):
    """The least and the most that a measure was: a map's size, or a JVM's count of purges."""

    began_ns: int = 0  # Unix time
    before: int = 0
    after: int | None = None  # None if that is not known
    map: PerfMap | None = None  # None if it had not been found
