"""What strace's options say of its lines."""

from dataclasses import dataclass

from ptrace_tui.syscalls.qualifiers import EVERYTHING, NOTHING
from ptrace_tui.syscalls.selection import NameSet

USUAL_COLUMNS = "time-percent", "total-time", "avg-time", "calls", "errors", "name"


@dataclass(frozen=True)
class StraceStyle:
    """By default, that of `strace -f -o FILE`. A number of digits is None for what is left out."""

    follows: bool = True  # if not, only the tasks that tracing began with have lines
    pids: str = "always"  # `always` in a column; in brackets if `several` are traced; or `never`
    always_pid: bool = False  # in brackets, even for one
    comms: bool = False
    translates: bool = False  # an id of another PID namespace has ours in a comment
    whole_lines: bool = False  # no call is split around another task's lines
    quiet: NameSet = NOTHING  # attach, exit
    clock_digits: int | None = None
    unix_time: bool = False
    step_digits: int | None = None
    duration_digits: int | None = None
    numbers: bool = False
    column: int = 40
    string_limit: int = 32
    hex: str = "none"  # non-ascii-chars, non-ascii or all
    constants: str = "abbrev"  # raw or verbose
    descriptors: NameSet = NOTHING  # path, socket
    abbreviated: NameSet = EVERYTHING  # this and the next two are sets of calls
    followed: NameSet = EVERYTHING  # those whose structures are shown
    raw: NameSet = NOTHING
    sort_by: str = "total-time"
    columns: tuple[str, ...] = USUAL_COLUMNS
    overhead_ns: int = 0
