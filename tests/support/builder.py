"""Sessions made up in a test, for what lies above capture."""

import numpy as np

from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.digests import Digester
from ptrace_tui.format.events import BLOCKED, EVENTS, Events
from ptrace_tui.format.header import Header
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import pack_fields
from ptrace_tui.format.records import End, Name, Thread
from ptrace_tui.format.stints import STINT, encode_stints
from ptrace_tui.format.writer import encode_events, encode_processes, encode_records, encode_start
from ptrace_tui.store.opening import open_session
from ptrace_tui.store.saving import Chosen, save_session
from ptrace_tui.syscalls.abi import Abi, numbers


class SessionBuilder:
    def __init__(self, **header):
        self.header = Header(**{"abi": "x86_64", "engine": "bpf", "target": "test"} | header)
        self.threads, self.names, self.events, self.blocked, self.extra = [], [], [], [], []
        self.stints = []
        self.now = 0
        self.main = self.thread(100, 100, b"main")

    def thread(self, pid, tid, comm):
        """The id of a new thread."""
        self.threads.append(Thread(len(self.threads) + 1, pid, tid, 1, comm))
        return len(self.threads)

    def name(self, text):
        """The id of a new name."""
        self.names.append(Name(len(self.names) + 1, text, 0, 0, False))
        return len(self.names)

    def row(self, kind, *args, dur=-1, gap=1000, thread=None, fields=(), **columns):
        self.now += gap + max(dur, 0)
        words = tuple(arg % 2**64 for arg in (*args, 0, 0, 0, 0, 0, 0)[:6])
        thread = self.main if thread is None else thread
        payload = pack_fields(fields)
        self.events.append(
            RawEvent(kind, self.now, dur, thread, args=words, payload=payload, **columns)
        )

    def call(self, name, *args, abi=Abi.X86_64, dur=500, **columns):
        """Adds a syscall; `result`, `file` and `fields` are the usual extras."""
        self.row(Kind.SYSCALL, *args, abi=abi, number=numbers(abi)[name], dur=dur, **columns)

    def chunks(self, rows_per_chunk=1000, digests=False):
        yield encode_start(self.header)
        for records in (self.threads, self.names, *self.extra):
            yield from encode_records(records)
        if processes := encode_processes(Events.from_rows(self.events)):
            yield processes
        digester = Digester()
        for start in range(0, len(self.events), rows_per_chunk):
            events = Events.from_rows(self.events[start : start + rows_per_chunk])
            yield (chunk := encode_events(EVENTS, events))
            if digests and (digest := digester.add(events, chunk)):
                yield digest
        if self.blocked:
            yield encode_events(BLOCKED, Events.from_rows(self.blocked))
        yield from encode_stints(np.array(self.stints, STINT))
        lost = [sum(e.args[i] for e in self.events if e.kind == Kind.LOST) for i in (0, 1)]
        yield from encode_records([End(self.now, "exited", len(self.events), *lost)])

    def save(self, path, **options):
        path.write_bytes(b"".join(self.chunks(**options)))
        return path

    def open(self, path, **options):
        session = open_session(str(self.save(path, **options)))
        session.refresh()
        return session


def save_rows(session, path, numbers, why="a filter"):
    """As a filter that chose these rows would."""
    wanted = np.isin(np.arange(session.stop), numbers)
    save_session(session, str(path), Chosen(lambda a, b: wanted[a:b], session.stop, [], why))
