"""What the viewer and the collector say to each other: one JSON object a line.

Orders go down the collector's standard input, and the first is `start`. The end of input means
detach and exit. Replies come back on its standard error, where sudo or ssh may write too.
"""

import dataclasses
import json
import shlex
from dataclasses import dataclass, field
from typing import Any

from ptrace_tui import __version__
from ptrace_tui.syscalls.plan import DEFAULT_DATA_LIMIT

Message = dict[str, Any]
REPLY_PREFIX = b"ptrace-tui-reply "
PROBE_GRAMMAR = "[BINARY:]FUNC[@WHERE][+OFFSET|:LINE][%return] [[NAME=]ARG[:TYPE]...]"


def joined(numbers: list[int]) -> str:
    return ",".join(map(str, numbers))


@dataclass(frozen=True)
class Request:
    """Whom to trace, as typed: names are not yet ids."""

    command: list[str] = field(default_factory=list)
    run_as: str | None = None
    environment: list[str] = field(default_factory=list)  # as given to -E
    processes: list[str] = field(default_factory=list)  # ids or names
    tids: list[int] = field(default_factory=list)
    everything: bool = False
    user: str | None = None
    cgroup: str | None = None
    cpus: list[int] = field(default_factory=list)
    excluded: list[int] = field(default_factory=list)
    inherit: bool = True
    tree: bool = False

    @property
    def label(self) -> str:
        command, processes = shlex.join(self.command), ",".join(self.processes)
        if command and self.everything:
            command = f"during {command}"
        if processes and self.processes[0].isdecimal():
            processes = f"pid {processes}"
        parts = [
            self.everything and "every process",
            command,
            processes,
            processes and self.tree and "with descendants",
            self.tids and f"thread {joined(self.tids)}",
            self.user and f"user {self.user}",
            self.cgroup and f"cgroup {self.cgroup}",
            self.cpus and f"on CPU {joined(self.cpus)}",
        ]
        return " ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Target:
    """Whom to trace, as found on the machine."""

    label: str = ""
    command: list[str] = field(default_factory=list)
    workload: int | None = None  # the pid of `command`, held before its execve
    run_as: str | None = None  # the user that `command` runs as
    environment: list[str] = field(default_factory=list)  # NAME=VALUE to set, NAME to remove
    pids: list[int] = field(default_factory=list)
    tids: list[int] = field(default_factory=list)
    inherit: bool = True
    tree: bool = False  # the descendants that `pids` already have are targets too
    everything: bool = False
    uid: int | None = None
    cgroup: str = ""  # its directory
    cpus: list[int] = field(default_factory=list)  # empty means all
    excluded: list[int] = field(default_factory=list)
    viewer: int | None = None  # the pid of whoever started the collector

    @property
    def wide(self) -> bool:
        """Whether a rule picks the processes, rather than a list."""
        return self.everything or self.uid is not None or bool(self.cgroup)

    @property
    def roots(self) -> list[int]:
        """The processes and threads that tracing begins with."""
        return [self.workload] if self.workload else self.pids + self.tids

    def adding(self, pids: list[int]) -> "Target":
        return dataclasses.replace(self, pids=self.pids + pids)

    def restrictions(self) -> list[str]:
        """The options in force that leave out some calls of a traced process."""
        chosen = {"-t": self.tids, "-C": self.cpus}
        return [f"{option} {joined(ids)}" for option, ids in chosen.items() if ids]


@dataclass(frozen=True)
class Recording:
    """What to record, how, and when to stop."""

    calls: list[str] = field(default_factory=list)  # as given to -e
    only_failures: bool = False
    min_duration_ns: int = 0
    no_syscalls: bool = False
    delay_ns: int = 0  # calls that end sooner after the start are left out
    inject: list[str] = field(default_factory=list)  # as given to -e, with `inject=` or `fault=`
    inject_paths: list[str] = field(default_factory=list)  # if any, only calls on these
    string_limit: int = DEFAULT_DATA_LIMIT
    snapshot: bool = False  # one look at each thread, and no trace
    count_only: bool = False  # for -s alone: tally calls in the kernel, send no rows
    scan: bool = True  # whether untraced processes may be searched for a lock's or pipe's holder
    keep_secrets: bool = False
    tls: bool = False
    stacks: bool = False
    sched: bool = False
    sample: bool = False
    sample_rate: int = 499
    on_demand: bool = False  # orders may switch those two on later, and add probes
    unwatched: bool = False  # nobody waits for rows, so they may gather for longer
    ticks: bool = False  # for the flight recorder: see format/catches.py
    faults: str = ""  # as given to -F
    implied: list[str] = field(default_factory=list)  # of those three, if the engine has them
    probes: list[str] = field(default_factory=list)
    probe_everywhere: bool = False
    engine: str = "bpf"
    buffers: str | None = None
    ring_bytes: int | None = None
    max_events: int | None = None
    time_limit_ns: int | None = None
    max_size: int | None = None

    def restrictions(self) -> list[str]:
        """The options in force that leave calls out."""
        words = {word for calls in self.calls for word in calls.split(",") if ":" not in word}
        is_all = words == {"all"} and not any("!" in calls for calls in self.calls)
        found = [] if is_all else [f"-e {calls}" for calls in self.calls]  # tracepoints only add
        if self.only_failures:
            found.append("--failure")
        if self.no_syscalls:
            found.append("--no-syscalls")
        if self.delay_ns:
            found.append(f"--delay {self.delay_ns / 1e6:g}")
        if self.min_duration_ns:
            found.append(f"--duration {self.min_duration_ns / 1e6:g}")
        return found


def start_order(target: Target, recording: Recording) -> Message:
    return {
        "order": "start",
        "version": __version__,
        "target": dataclasses.asdict(target),
        "recording": dataclasses.asdict(recording),
    }


def encode_message(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"
