"""What a command line asks for, once it is checked. Each part of the program takes only its own."""

import enum
from dataclasses import dataclass

from ptrace_tui.flight.plan import Catching
from ptrace_tui.protocol import Recording, Request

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
    filter: str
    paths: list[str]
    statuses: str  # as given to -e status=; empty for all
    signals: str
    paths_are_here: bool  # so their links can be resolved
    may_name_probes: bool
    as_if: Recording | None  # of a saved session: only the rows that this would have recorded
    max_events: int | None
    time_limit_ns: int | None  # of a saved session


@dataclass(frozen=True)
class Showing:
    rows: bool
    summary: bool
    by_thread: bool
    errnos: bool
    answers: list[str]
    wall_clock: bool
    full_constants: bool
    all_frames: bool
    theme: str | None
    comms: bool
    most_frames: int | None
    dump_reads: str  # as given to -e read=
    dump_writes: str


@dataclass(frozen=True)
class Destination:
    path: str | None
    stream: int  # the descriptor, if there is no path
    format: str
    color: str  # auto, always or never


@dataclass(frozen=True)
class Settings:
    job: Job
    inputs: list[str]  # sessions to open: two for --diff
    save: str | None
    tracing: Tracing
    choice: RowChoice
    showing: Showing
    destination: Destination
    probe_list: str | None
    tracepoint_list: str | None
    shell: str | None  # for --completion
    warnings: list[str]
