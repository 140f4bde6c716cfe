"""The threads and processes of a session."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FILE_FIELD, parse_fields, string_list
from ptrace_tui.format.records import Name, Thread
from ptrace_tui.syscalls.plan import Part

UNKNOWN_THREAD = Thread(0, 0, 0, 0, b"")


class Threads(list[Thread]):
    """A thread that changes its name is here once for each. The first stands for none."""

    def __init__(self) -> None:
        super().__init__([UNKNOWN_THREAD])
        self._codes = {0: 0}

    def add(self, thread: Thread) -> bool:
        """False if it is known already."""
        new = self._codes.setdefault(thread.id, len(self)) == len(self)
        if new:
            self.append(thread)
        return new

    def by_id(self, identity: int) -> Thread:
        return self[self._codes.get(identity, 0)]

    def codes(self, ids: NDArray[Any]) -> NDArray[np.uint32]:
        found, inverse = distinct(ids)
        codes = np.array([self._codes.get(identity, 0) for identity in found], np.uint32)
        return codes.take(inverse)


ProcessKey = tuple[int, int]  # a pid and the kernel's start time: a reused pid is another process


def process_key(thread: Thread) -> ProcessKey:
    return thread.pid, thread.process_start_ns


@dataclass(frozen=True, order=True)
class Image:
    """What a process runs after one exec. Names may be far off in the file, so they wait too."""

    time_ns: int
    payload: bytes
    directory_id: int
    names: Mapping[int, Name] = field(compare=False, repr=False)

    def _text(self, identity: int) -> bytes:
        return name.text if (name := self.names.get(identity)) else b""

    @property
    def program(self) -> bytes:
        files = [f.data for f in parse_fields(self.payload) if f.part == Part.FILE]
        whole = files and len(files[0]) == FILE_FIELD.size
        return self._text(FILE_FIELD.unpack_from(files[0])[1]) if whole else b""

    @property
    def directory(self) -> bytes:
        return self._text(self.directory_id)

    @property
    def argv(self) -> list[bytes]:
        return string_list(parse_fields(self.payload), Part.ARGV)[0]

    @property
    def environment(self) -> list[bytes]:
        return string_list(parse_fields(self.payload), Part.ENVIRONMENT)[0]

    @property
    def has_environment(self) -> bool:
        """A log shows it only under -v."""
        return any(string_list(parse_fields(self.payload), Part.ENVIRONMENT))


def image_of(event: RawEvent, names: dict[int, Name]) -> Image:
    return Image(event.end_ns, event.payload, event.file, names)


@dataclass
class Process:
    key: ProcessKey
    comm: bytes = b""
    parent: ProcessKey | None = None  # None if its fork was not seen
    started_ns: int | None = None
    ended_ns: int | None = None
    wait_status: int | None = None
    images: list[Image] = field(default_factory=list)

    @property
    def pid(self) -> int:
        return self.key[0]


class Processes(dict[ProcessKey, Process]):
    def of(self, thread: Thread) -> Process:
        key = process_key(thread)
        return self.get(key) or self.setdefault(key, Process(key))

    def saw(self, thread: Thread) -> None:
        process = self.of(thread)
        if thread.pid == thread.tid or not process.comm:
            process.comm = thread.comm

    def apply(self, event: RawEvent, thread: Thread, names: dict[int, Name]) -> None:
        if thread is UNKNOWN_THREAD:
            return
        process = self.of(thread)
        if thread.pid == thread.tid:  # rows are in order, which records of threads are not
            process.comm = thread.comm
        if event.kind == Kind.FORK and event.args[0] == event.args[1]:
            key = event.args[0], event.args[2]
            child = self.setdefault(key, Process(key, thread.comm))
            child.parent = process.key
            child.started_ns = event.end_ns if event.end_ns >= 0 else None  # before a catch
        elif event.kind == Kind.EXEC:
            process.images.append(image_of(event, names))
        elif event.kind == Kind.EXIT and event.args[1]:
            process.ended_ns, process.wait_status = event.end_ns, event.args[0]
