"""What a command line asks for, once it is checked. Each part of the program takes only its own."""

import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ptrace_tui.flight.plan import Catching
from ptrace_tui.protocol import Recording, Request

if TYPE_CHECKING:
    from ptrace_tui.report.strace_style import StraceStyle

DEFAULT_MAX_SIZE = 2 << 30


class Job(enum.Flag):
    MANUAL = enum.auto()
    COMPLETION = enum.auto()
    DOCTOR = enum.auto()
    SERVE = enum.auto()
    DIFF = enum.auto()
    PROBE_LIST = enum.auto()
    TRACEPOINT_LIST = enum.auto()
    DRY_RUN = enum.auto()
    STREAM = enum.auto()  # -w -
    RECORD = enum.auto()  # a trace that is only saved
    WATCH = enum.auto()  # a trace on the screen
    PRINT = enum.auto()  # a trace off the screen
    EXTRACT = enum.auto()  # a session, of which rows are only saved
    BROWSE = enum.auto()  # a session on the screen
    REPLAY = enum.auto()  # a session off the screen
    SNAPSHOT = enum.auto()
    STRACE = enum.auto()  # a trace by strace's command line
    LAST_STATE = enum.auto()  # --snapshot of a session


@dataclass(frozen=True)
class Tracing:
    request: Request
    recording: Recording
    engine: str  # as asked for, so it may be `auto`
    remote: str | None
    max_size: int | None
    catching: Catching | None


@dataclass(frozen=True)
class RowChoice:
    filter: str = ""
    paths: list[str] = field(default_factory=list)
    statuses: str = ""  # as given to -e status=; empty for all
    signals: str = ""
    paths_are_here: bool = True  # so their links can be resolved
    may_name_probes: bool = False
    as_if: Recording | None = None  # of a saved session: the rows that this would have recorded
    max_events: int | None = None
    time_limit_ns: int | None = None  # of a saved session
    of_calls_only: bool = False  # the filter and the paths let signals and exits through


@dataclass(frozen=True)
class Showing:
    rows: bool
    summary: bool
    by_thread: bool
    errnos: bool = False
    answers: list[str] = field(default_factory=list)
    wall_clock: bool = False
    full_constants: bool = False
    all_frames: bool = False
    theme: str | None = None
    comms: bool = True
    most_frames: int | None = None
    dump_reads: str = "none"  # as given to -e read=
    dump_writes: str = "none"
    strace: "StraceStyle | None" = None


@dataclass(frozen=True)
class Destination:
    path: str | None
    stream: int  # the descriptor, if there is no path
    format: str
    color: str  # auto, always or never
    appends: bool = False  # this and the next are for --strace
    apart: bool = False  # `path` is the prefix of a file for each task


@dataclass(frozen=True)
class Settings:
    job: Job
    inputs: list[str]  # sessions to open: two for --diff
    save: str | None
    tracing: Tracing
    choice: RowChoice
    showing: Showing
    destination: Destination
    probe_list: str | None = None
    tracepoint_list: str | None = None
    shell: str | None = None  # for --completion
    warnings: list[str] = field(default_factory=list)
