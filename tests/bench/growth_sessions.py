"""Made-up sessions that each grow in one way, with something for every finding to look into."""

import socket
import struct

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FILE_FIELD, OUT, Field
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls.plan import RESULT_ARG, Part
from tests.bench.answers import AT_FDCWD, EAGAIN, ENOENT, write_session
from tests.support.builder import SessionBuilder

EACCES, ECONNREFUSED = -13, -111
SLOW_NS = 200_000_000


class Made(SessionBuilder):
    def openat(self, path, result, **columns):
        """Gives the file's id, if it was opened."""
        fields, file = [Field(1, Part.STRING, 0, 0, path)], 0
        if result >= 0:
            file = self.name(path)
            fields.append(Field(RESULT_ARG, Part.FILE, OUT, 0, FILE_FIELD.pack(result, file)))
        self.call("openat", AT_FDCWD, 1, result=result, fields=fields, **columns)
        return file

    def move(self, call, fd, file, data, **columns):
        fields = [Field(1, Part.DATA, 0, 0, data)]
        self.call(call, fd, 1, len(data), result=len(data), file=file, fields=fields, **columns)

    def connect(self, fd, port, result, **columns):
        address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1)
        fields = [Field(1, Part.ADDRESS, 0, 0, address)]
        self.call("connect", fd, 1, 16, result=result, fields=fields, **columns)


def files(path, count):
    made = Made()
    for number in range(count):
        made.openat(b"/lib/lib%d.so" % number, ENOENT)
        made.openat(b"/private/%d" % number, EACCES)
        made.openat(b"/srv/%d/index" % number, ENOENT)
        file = made.openat(b"/srv/%d" % number, 3 + number)
        for _ in range(24 if number % 8 == 0 else 1):
            made.move("write", 3 + number, file, b"x")
        if number % 2:
            made.call("close", 3 + number, file=file)
    return made.save(path)


def connections(path, count):
    """All are open at once, and take turns. At the end, a busy loop goes over some."""
    made, links = Made(), []
    listener = made.name(b"TCP:[127.0.0.1:80]")
    for number in range(count):
        links.append(made.name(b"TCP:[127.0.0.1:80->127.0.0.1:%d]" % (1024 + number)))
        accepted = Field(RESULT_ARG, Part.FILE, OUT, 0, FILE_FIELD.pack(5 + number, links[-1]))
        made.call("accept", 3, result=5 + number, file=listener, fields=[accepted])
        made.connect(4, 1024 + number, ECONNREFUSED)
    for turn in range(10):
        for fd, link in enumerate(links, 5):
            made.move("read", fd, link, b"GET /%d" % turn, dur=SLOW_NS if turn == 5 else 500)
            made.call("read", fd, result=EAGAIN, file=link)
            made.move("write", fd, link, b"200 OK" * 20)
    for link in links[::50]:
        for _ in range(1200):
            made.call("read", 5, result=EAGAIN, file=link)
    return made.save(path)


def processes(path, count):
    """Some crash, and some are left in a deadlock two by two."""
    made, waits = Made(), []
    for pid in range(1000, 1000 + count):
        child, pipe = made.thread(pid, pid, b"cc%d" % (pid % 7)), made.name(b"pipe:[%d]" % pid)
        made.row(Kind.FORK, pid, pid, 1)
        made.row(Kind.EXEC, thread=child, fields=[Field(1, Part.ARGV, 0, 0, b"cc\0%d.c\0" % pid)])
        made.openat(b"/lib/libgone.so", ENOENT, thread=child)
        made.openat(b"/private", EACCES, thread=child, gap=2_000_000)
        made.connect(3, 80, ECONNREFUSED, thread=child)
        made.move("write", 1, pipe, b"done", thread=child)
        made.move("read", 3, pipe, b"done", dur=SLOW_NS)
        if pid % 10 < 2:
            made.call("flock", 3, 2, dur=-1, thread=child, flags=EventFlag.NO_RESULT)
            made.blocked.append(made.events.pop())
            whose = {"pid": pid, "tid": pid, "began_ns": made.now, "seen_ns": made.now}
            waits.append(Wait(Reason.LOCK, holder=pid ^ 1, cycle=pid & ~1, **whose))
            continue
        status = 11 if pid % 10 == 2 else 0
        if status:
            made.row(Kind.SIGNAL, 1, -1, number=status, thread=child)
        made.row(Kind.EXIT, status, 1, thread=child)
        made.call("wait4", pid, result=pid, dur=SLOW_NS, gap=-SLOW_NS + 1000)
    made.extra.append(waits)
    return made.save(path)


def close_ranges(path, count):
    """Each sweep closes a new descriptor, and leaves more and more below it."""
    made = Made()
    for number in range(count):
        made.openat(b"/srv/kept", 3 + number)
        made.openat(b"/srv/swept", 4 + number)
        made.call("close_range", 4 + number, 2**32 - 1)
    return made.save(path)


# How to write each, and the smaller size.
DIMENSIONS = {
    "rows": (write_session, 96_000),
    "files": (files, 3000),
    "connections": (connections, 1000),
    "processes": (processes, 1000),
    "close_ranges": (close_ranges, 5000),
}
