"""How long the answers take, as whole commands, on made-up sessions of a busy server."""

import os
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.payload import FILE_FIELD, OUT, Field
from ptrace_tui.format.records import End
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.syscalls.plan import RESULT_ARG, Part
from tests.support.builder import SessionBuilder
from tests.support.running import COMMAND, ENVIRONMENT

ROUNDS, CALLS_A_ROUND = 2000, 16
AT_FDCWD, ENOENT, EAGAIN, EINPROGRESS = -100, -2, -11, -115


def serve(builder, number, thread, missing):
    """One request: a search for a file, a read of it, and a query to a database."""

    def call(name, *args, **columns):
        builder.call(name, *args, thread=thread, **columns)

    def path(text):
        return Field(1, Part.STRING, 0, 0, text)

    def data(text, flags=0):
        return [Field(1, Part.DATA, flags, 0, text)]

    page = b"/srv/site/%d/page-%d.html" % (number % 50, number)
    file = builder.name(page)
    link = builder.name(b"TCP:[127.0.0.1:%d->127.0.0.1:5432]" % (40000 + number))
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", 5432, 127, 0, 0, 1)
    fd = 3 + 2 * thread
    opened = Field(RESULT_ARG, Part.FILE, OUT, 0, FILE_FIELD.pack(fd, file))
    call("epoll_wait", 3, 1, 64, -1, result=1, dur=150_000)
    call("newfstatat", AT_FDCWD, 1, result=ENOENT, fields=[path(page.replace(b"site", b"cache"))])
    if number == missing:
        call("openat", AT_FDCWD, 1, result=ENOENT, fields=[path(page)])
    else:
        call("openat", AT_FDCWD, 1, result=fd, fields=[path(page), opened])
    call("read", fd, 1, 4096, result=4096, file=file, fields=data(b"<p>%d</p>" % number * 4, OUT))
    call("read", fd, 1, 4096, result=0, file=file)
    call("close", fd, file=file)
    call("socket", socket.AF_INET, 1, result=fd + 1)
    peer = [Field(1, Part.ADDRESS, 0, 0, address)]
    call("connect", fd + 1, 1, 16, result=EINPROGRESS, file=link, fields=peer)
    call("getsockopt", fd + 1, 1, 4, 1, file=link, fields=[Field(3, Part.STRUCT, OUT, 0, bytes(4))])
    call("sendto", fd + 1, 1, 40, result=40, file=link, fields=data(b"SELECT %033d" % number))
    call("recvfrom", fd + 1, 1, 512, result=EAGAIN, file=link)
    call("recvfrom", fd + 1, 1, 512, result=32, file=link, fields=data(b"%032d" % number, OUT))
    call("close", fd + 1, file=link)
    call("futex", 4096, 129, 1)
    call("mmap", 0, 4096, result=1 << 30)
    call("munmap", 1 << 30, 4096)


def write_session(path, calls, missing=None):
    builder = SessionBuilder()
    threads = [builder.thread(100, 101 + index, b"worker") for index in range(8)]
    for number in range(ROUNDS):
        serve(builder, number, threads[number % len(threads)], missing)
    events, builder.events = Events.from_rows(builder.events), []
    repeats = -(-calls // (ROUNDS * CALLS_A_ROUND))
    with path.open("wb") as file:
        file.writelines(list(builder.chunks())[:-1])
        for repeat in range(repeats):
            times = {"end_ns": events["end_ns"] + repeat * builder.now}
            file.write(encode_events(EVENTS, Events(events.columns | times, events.payload)))
        end = End(repeats * builder.now, "exited", repeats * len(events), 0, 0)
        file.writelines(encode_records([end]))
    return path


def measure(label, expected, *args):
    began = time.monotonic()
    process = subprocess.Popen([*COMMAND, *map(str, args)], env=ENVIRONMENT, stdout=subprocess.PIPE)
    text = process.stdout.read().decode()
    _, _, usage = os.wait4(process.pid, 0)
    assert expected in text, text[:1000]
    wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"| {label} | {wall:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


def main():
    print("| Command, with loading | Wall (s) | CPU (s) | Peak memory (MiB) |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        large = write_session(Path(name, "large"), 10_000_000)
        good = write_session(Path(name, "good"), 1_000_000)
        bad = write_session(Path(name, "bad"), 1_000_000, missing=7)
        measure("`--findings`, 10M calls", "No findings in 10,0", "-i", large, "--findings")
        measure("`--diff`, 1M calls each", "page-7.html: openat = ENOENT", "--diff", good, bad)
        for report, expected in (("lookups", "page-7"), ("requests", "SELECT"), ("time", "worker")):
            measure(f"`--report {report}`, 10M calls", expected, "-i", large, "--report", report)


if __name__ == "__main__":
    main()
