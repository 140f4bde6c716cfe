"""Sessions that count as long with a few thousand rows, since sections are made short."""

import contextlib
import errno
import random
import socket
import struct

import pytest

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, FILE_FIELD, OUT, Field
from ptrace_tui.store.opening import open_session
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import RESULT_ARG, Part
from tests.support.builder import SessionBuilder

SECTION_ROWS, CHUNK_ROWS = 48, 16
WORDS = b"etc", b"srv", b"a.conf", b"b.conf", b"log", b"sock", b"\xff\xfe", b"@at", b"x y"
CALLS = "read", "write", "close", "futex", "epoll_wait", "openat", "renameat", "connect"
ERRNOS = errno.ENOENT, errno.EAGAIN, errno.EIO, 512


@contextlib.contextmanager
def short_sections():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ptrace_tui.format.digests.SECTION_ROWS", SECTION_ROWS)
        patch.setattr("ptrace_tui.store.parts.SECTION_ROWS", SECTION_ROWS)
        patch.setattr("ptrace_tui.store.ahead.NEAR_ROWS", SECTION_ROWS + CHUNK_ROWS)
        patch.setattr("ptrace_tui.store.ahead.LAST_ROWS", CHUNK_ROWS)
        patch.setattr("ptrace_tui.store.intake.RECENT_ROWS", SECTION_ROWS)
        patch.setattr("ptrace_tui.store.files._MOST_IN_PASSING", 100)
        yield


class _Phase:
    """A program does a few things for a while, so that sections differ."""

    def __init__(self, builder, chance, threads):
        self.b, self.chance = builder, chance
        self.threads, self.words = chance.sample(threads, 2), chance.sample(WORDS, 2)
        self.results = chance.sample([0, 3, 3, 70, *(-number for number in ERRNOS)], 2)
        self.scale = 10 ** chance.randrange(2, 9)
        every = [self.plain, self.opens, self.renames, self.connects, self.in_root, self.others]
        self.ways = chance.sample([*every, self.plain], chance.choice([1, 1, 2]))
        self.names = chance.sample(CALLS[:5], chance.choice([1, 2]))

    def path(self):
        pick = self.chance.choice
        return pick([b"", b"/", b"./", b"../"]) + pick([b"/", b"//", b"/./"]).join(
            self.chance.choices(self.words, k=pick([1, 2]))
        )

    def name(self):
        pick = self.chance.choice
        sockets = b"TCP:[10.0.0.1:80->10.0.0.2:5432]", b"UNIX:[7->8,/run/%s]" % self.words[0]
        return self.b.name(pick([b"/" + pick(self.words), b"/" + pick(self.words), *sockets]))

    def named(self, arg, descriptor):
        return Field(arg, Part.FILE, 0, 0, FILE_FIELD.pack(descriptor, self.name()))

    def call(self, name, *args, **more):
        pick = self.chance.choice
        duration = pick([-1, 0, *[self.chance.randrange(self.scale, 3 * self.scale)] * 9])
        usual = {"thread": pick(self.threads), "result": pick(self.results), "dur": duration}
        self.b.call(name, *args, **usual | more)

    def plain(self):
        data = Field(1, Part.DATA, OUT, 0, self.chance.choice(self.words))
        self.call(self.chance.choice(self.names), 3, 1, 2, file=self.name(), fields=[data])

    def opens(self):
        path = Field(1, Part.STRING, self.chance.choice([0, 0, 0, CUT]), 0, self.path())
        self.call("openat", 5, 1, file=self.name(), fields=[path, self.named(RESULT_ARG, 3)])

    def renames(self):
        old, new = (Field(arg, Part.STRING, 0, 0, self.path()) for arg in (1, 3))
        self.call("renameat", 5, 1, 6, 1, file=self.name(), fields=[old, self.named(2, 6), new])

    def connects(self):
        unix, word = struct.pack("<H", socket.AF_UNIX), self.words[0]
        internet = struct.pack("<H", socket.AF_INET) + struct.pack(">H12x", 6379)
        address = self.chance.choice([unix + b"\0" + word, unix + self.path(), internet])
        fields = [Field(1, Part.ADDRESS, 0, 0, address), self.named(1, -100)]
        self.call("connect", 3, 1, 16, fields=fields)

    def in_root(self):
        how = Field(2, Part.STRUCT, 0, 0, struct.pack("<3Q", 0, 0, 0x10))
        path = Field(1, Part.STRING, 0, 0, self.path())
        self.call("openat2", 5, 1, 1, 24, file=self.name(), fields=[path, how], result=-2)

    def others(self):
        b, thread = self.b, self.threads[0]
        self.chance.choice(
            [
                lambda: self.call("rt_sigreturn", result=-errno.EIO),
                lambda: self.call("read", 3, abi=Abi.I386),
                lambda: self.call("exit", flags=EventFlag.NO_RESULT, result=-errno.EIO),
                lambda: b.row(Kind.SIGNAL, number=15, thread=thread),
                lambda: b.row(Kind.LOST, 3, 1, thread=0),
                lambda: b.row(Kind.PROBE, number=1, dur=7, result=-errno.EIO, thread=thread),
                lambda: b.row(Kind.EXIT, 11, 1, thread=thread),
            ]
        )()


def varied(seed, phases=24):
    builder, chance = SessionBuilder(), random.Random(seed)
    threads = [builder.thread(100 + n // 2, 200 + n, b"task%d" % (n % 3)) for n in range(6)]
    for _ in range(phases):
        phase = _Phase(builder, chance, threads)
        for _ in range(chance.choice([5, SECTION_ROWS, 3 * SECTION_ROWS])):
            chance.choice(phase.ways)()
    return builder


def open_both(builder, directory):
    """With digests, and with none and every row in memory. Call it under `short_sections`."""
    long = builder.open(directory / "long", rows_per_chunk=CHUNK_ROWS, digests=True)
    plain = open_session(str(builder.save(directory / "plain")))
    plain.keep_all()
    plain.refresh()
    return long, plain
