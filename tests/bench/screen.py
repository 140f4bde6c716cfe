"""The screen on ten million calls, timed from a key to the bytes on a real pty.

python -m tests.bench.screen [CALLS]      (as root it also traces a real storm of calls)
"""

import contextlib
import fcntl
import itertools
import os
import random
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from pathlib import Path

from ptrace_tui.format.digests import Digester
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.records import End
from ptrace_tui.format.writer import encode_events, encode_records
from tests.bench.loads import compile_workload
from tests.support.builder import SessionBuilder
from tests.support.running import COMMAND, ENVIRONMENT
from tests.ui.scenes import moves, opens

CHUNK = 25_000
RATE = 1_000_000
COLUMNS, LINES = 160, 50
CLOCKS = r"\d:\d\d\.\d{6} ", r"[ ▌]\d+\.\d{6} "  # how rows look after one T, and after two
ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")


def pattern():
    """One chunk of mixed calls, a second in a million; three in five carry data or a path."""
    builder, choices = SessionBuilder(), random.Random(1)
    threads = [builder.thread(100, 101 + n, b"worker") for n in range(8)]
    for _ in range(CHUNK // 5):
        path = b"/srv/data/%d.json" % choices.randrange(2000)
        more = {"thread": choices.choice(threads), "gap": 0}
        opens(builder, path, choices.choice([3, 3, 3, -2]), **more)
        moves(builder, "read", 3, path, choices.randbytes(24).hex().encode(), **more)
        moves(builder, "write", 4, b"pipe:[7]", b"GET /item/%d" % choices.randrange(999), **more)
        builder.call("futex", dur=choices.randrange(6000), **more)
        builder.call("close", 3, **more)
    return builder, Events.from_rows(builder.events)


def write_session(path, calls, plant=lambda builder: None, digests=True):
    """Gives the offset at which each chunk of rows ends. What `plant` adds comes near the end."""
    builder, events = pattern()
    builder.events, ends, digester, period = [], [], Digester(), builder.now
    plant(builder)
    planted, builder.events = Events.from_rows(builder.events), []
    with path.open("wb") as file:
        file.writelines(list(builder.chunks())[:-1])
        for number in range(calls // CHUNK):
            rows = events
            if number == calls // CHUNK * 9 // 10:
                rows = Events.joined([events.slice(len(planted), CHUNK), planted])
            rows = Events(rows.columns | {"end_ns": rows["end_ns"] + number * period}, rows.payload)
            file.write(chunk := encode_events(EVENTS, rows))
            file.write(digester.add(rows, chunk) if digests else b"")
            ends.append(file.tell())
        file.writelines(encode_records([End(len(ends) * period, "exited", calls, 0, 0)]))
    return ends


class Terminal:
    def __init__(self, home, *args, program=COMMAND):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        env = ENVIRONMENT | {"HOME": str(home), "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.began = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self.process = subprocess.Popen([*program, *map(str, args)], env=env, **streams)
        os.close(slave)

    def wait(self, expression, since=0):
        """The seconds until it is drawn."""
        raw = b""
        while not (match := re.search(expression.encode(), ESCAPES.sub(b"", raw[-100_000:]))):
            assert select.select([self.master], [], [], 20)[0], f"{expression} never showed"
            raw += os.read(self.master, 1 << 16)
        self.match = match
        return time.perf_counter() - since

    def rest(self, seconds):
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self.master], [], [], left)[0]:
                os.read(self.master, 1 << 16)

    def press(self, keys, expression):
        began = time.perf_counter()
        os.write(self.master, keys.encode())
        return self.wait(expression, began)

    def memory(self, field):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024

    def close(self):
        self.process.terminate()
        with contextlib.suppress(OSError):
            while self.process.poll() is None:
                self.rest(0.1)
        self.process.wait()
        os.close(self.master)


def row(measure, figure, goal=""):
    print(f"| {measure} | {figure} | {goal} |", flush=True)


def saved(home, path, calls):
    scanned = rf"(?<!% )(?<!row )(?<![\d,])[1-9][\d,]* of {calls:,}"  # with no progress before it
    write_session(home / "small", CHUNK)
    with contextlib.closing(Terminal(home, "-i", home / "small")) as terminal:
        terminal.wait("SAVED")
        terminal.press("2", "futex +5,000")
        idle = terminal.memory("VmRSS")
    with contextlib.closing(Terminal(home, "-i", path)) as terminal:
        row("first rows", f"{terminal.wait('openat', terminal.began):.2f} s", "1.5 s")
        row("all rows read", f"{terminal.wait('SAVED', terminal.began):.2f} s")
        filters = {
            "name == read": "200 ms",
            "dur > 5us and tid == 103": "200 ms",
            'file ~ "/srv/data/1*" and failed': "200 ms",
            'data contains "/item/42"': "2 s",
        }
        for text, goal in filters.items():
            terminal.press(f"f{text} (", "✗|Tab")  # unfinished, so that nothing is scanned yet
            terminal.rest(0.2)
            took = terminal.press("\x7f\r", scanned)
            row(f"filter `{text}`", f"{took * 1e3:.0f} ms", goal)
            terminal.press("c", "row ")
        terminal.press('fdata contains "none"\r', r"\d% ")
        row("cancelling a data filter", f"{terminal.press('c', 'row ') * 1e3:.0f} ms")
        row("the Calls tab", f"{terminal.press('2', f'futex +{calls // 5:,}') * 1e3:.0f} ms")
        terminal.press("0e", scanned)
        now, peak = ((terminal.memory(field) - idle) / calls for field in ("VmRSS", "VmHWM"))
        row("memory a call, above idle", f"{now:.1f} B (peak {peak:.1f} B)", "50 B")


def keys(terminal, label):
    terminal.wait("LIVE")
    terminal.wait("problem")
    _keys(terminal, f"{label}, on the overview")
    terminal.press("2", "p99")
    _keys(terminal, f"{label}, on Calls")


def _keys(terminal, label):
    """T redraws every row, with the list following."""
    terminal.rest(1)
    times, rates, deadline = [], [], time.perf_counter() + 15
    while time.perf_counter() < deadline:
        for shape in CLOCKS:
            times.append(terminal.press("T", shape))
            terminal.rest(random.uniform(0, 0.03))
    for _ in range(3):
        terminal.wait(r"([\d.]+[kM]?/s) ")
        rates.append(terminal.match[1].decode())
    p50, p99 = (statistics.quantiles(times, n=100, method="inclusive")[n] * 1e3 for n in (49, 98))
    figure = f"p50 {p50:.0f} ms, p99 {p99:.0f} ms of {len(times)} keys, at {rates[-1]}"
    row(f"keys, {label}", figure, "p99 50 ms")


def replayed(home, path, ends):
    def feed():
        pipe = (home / "pipe").open("wb", buffering=0)
        with contextlib.suppress(BrokenPipeError), path.open("rb") as file, pipe:
            began = time.perf_counter()
            pipe.write(file.read(ends[0]))
            for number, (start, end) in enumerate(itertools.cycle(itertools.pairwise(ends))):
                time.sleep(max(began + number * CHUNK / RATE - time.perf_counter(), 0))
                pipe.write(os.pread(file.fileno(), end - start, start))

    os.mkfifo(home / "pipe")
    threading.Thread(target=feed, daemon=True).start()
    with contextlib.closing(Terminal(home, "-i", home / "pipe")) as terminal:
        keys(terminal, "mixed calls arriving through a pipe")


def main(calls):
    print("| Measure | Figure | Goal |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        home, path = Path(name), Path(name, "large")
        ends = write_session(path, calls)
        saved(home, path, calls)
        replayed(home, path, ends)
        if os.geteuid() == 0:
            storm = compile_workload("storm", home)
            with contextlib.closing(Terminal(home, storm, 10**10)) as terminal:
                keys(terminal, "tracing a storm of calls")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
