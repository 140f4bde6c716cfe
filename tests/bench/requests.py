"""`--report requests` on 100,000 requests over 1,000 connections, and on ten times as many.

python -m tests.bench.requests [PROTOCOL...] exits with 1 if the first takes 10 s, or the second
more than 15 times as long. The times are of the whole command.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hpack

from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.records import End
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.wire.http2 import PREFACE
from tests.support import traffic
from tests.support.running import COMMAND, ENVIRONMENT

CONNECTIONS, FEWER, MOST_S, MOST_GROWTH = 1000, 100_000, 10, 15


def _frame(kind, flags, stream, payload):
    return (
        len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload
    )


_HEADERS = hpack.Encoder().encode(
    [(":method", "GET"), (":scheme", "http"), ("accept", "*/*", True)]
)
_DNS = traffic.dns_pair("0000000.shop.test")


def http(number):
    headers = b"User-Agent: bench\r\nAccept: */*\r\n"
    return traffic.http_request(b"/cart/%d" % number, headers=headers), traffic.http_reply(
        200, bytes(600)
    )


def http2(number):
    stream, path = number // CONNECTIONS * 2 + 1, b"/cart/%d" % number
    asked = _frame(1, 5, stream, _HEADERS + bytes([4, len(path)]) + path)
    replied = _frame(1, 4, stream, b"\x88") + _frame(0, 1, stream, bytes(600))
    return PREFACE + asked if stream == 1 else asked, replied


def redis(number):
    return traffic.resp(b"GET", b"cart:%d" % number), traffic.bulk(b"%d" % number)


def postgres(number):
    rows = (
        traffic.pg(b"T", bytes(30)) + traffic.pg(b"D", bytes(20)) + traffic.pg(b"C", b"SELECT 1\0")
    )
    asked = traffic.pg(b"Q", b"select price from cart where id = %d\0" % number)
    return asked, rows + traffic.PG_READY


def dns(number):
    return [message.replace(b"0000000", b"%07d" % number) for message in _DNS]


def other(number):
    return b"ask %d" % number, b"tell %d" % number


PROTOCOLS = {one.__name__: one for one in (http, http2, redis, postgres, dns, other)}


def write_session(path, protocol, count):
    """Each request differs from all others, so that no cache flatters it."""
    made = traffic.Traffic(limit=256)
    kind = b"UDP" if protocol is dns else b"TCP"
    links = [made.link(kind=kind) for _ in range(CONNECTIONS)]
    with path.open("wb") as file:
        file.writelines(list(made.chunks())[:-1])
        for first in range(0, count, CONNECTIONS):
            made.events, pairs = [], [protocol(first + n) for n in range(CONNECTIONS)]
            for link, (asked, _) in zip(links, pairs, strict=True):
                link.ask(asked)
            for link, (_, replied) in zip(links, pairs, strict=True):
                link.reply(replied)
            file.write(encode_events(EVENTS, Events.from_rows(made.events)))
        file.writelines(encode_records([End(made.now, "exited", CONNECTIONS + 2 * count, 0, 0)]))
    return path


def measure(path, count):
    began = time.monotonic()
    command = [*COMMAND, "-i", path, "--report", "requests"]
    process = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE)
    text = process.stdout.read().decode()
    _, _, usage = os.wait4(process.pid, 0)
    assert text.startswith(f"The slowest 50 of {count:,} requests"), text[:1000]
    return time.monotonic() - began, usage.ru_maxrss / 1024


def main():
    print("| Protocol | 100,000 (s) | 1,000,000 (s) | Ratio | Peak memory (MiB) |")
    print("|---|--:|--:|--:|--:|")
    missed = False
    with tempfile.TemporaryDirectory() as name:
        for label in sys.argv[1:] or PROTOCOLS:
            (fewer_s, _), (more_s, peak) = (
                measure(write_session(Path(name, "session"), PROTOCOLS[label], count), count)
                for count in (FEWER, 10 * FEWER)
            )
            ratio = more_s / fewer_s
            cells = f"{fewer_s:.1f} | {more_s:.1f} | {ratio:.1f} | {peak:,.0f}"
            print(f"| {label} | {cells} |", flush=True)
            missed |= fewer_s >= MOST_S or ratio > MOST_GROWTH
    return missed


if __name__ == "__main__":
    sys.exit(main())
