"""A session of 100 million rows, on the screen and off it, beside the same without digests.

python -m tests.bench.large [ROWS]      (as root it also records a real one of about that size)
"""

import contextlib
import errno
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from ptrace_tui.system.procfs import children_of, text_of
from tests.bench.screen import CLOCKS, Terminal, row, write_session
from tests.support.running import COMMAND, ENVIRONMENT, load_session, run
from tests.ui.scenes import opens

RARE = "/dev/null/rare-needle.conf"
RARE_FILTERS = f"file == {RARE}", 'file ~ "*/rare-*"', "errno == ENOTDIR and name == openat"
SLOW_FILTER = "ret > 1G or fd == 999"  # of which no digest tells


def family_memory(pid):
    """A page that a process shares with its workers counts once."""
    with contextlib.suppress(OSError, IndexError):
        own = int(text_of(pid, "smaps_rollup").split("Pss:")[1].split()[0]) * 1024
        return own + sum(map(family_memory, children_of(pid)))
    return 0


@contextlib.contextmanager
def peak_memory(pid):
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.25):
            peak[0] = max(peak[0], family_memory(pid))

    threading.Thread(target=watch, daemon=True).start()
    yield peak
    done.set()


def command(*args):
    """Its seconds, its output and its memory."""
    began = time.perf_counter()
    line = [*COMMAND, *map(str, args)]
    process = subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    with peak_memory(process.pid) as peak:
        output = process.communicate()[0]
    assert process.returncode == 0
    return time.perf_counter() - began, output, peak[0]


def off_the_screen(path, plain):
    cases = [(("--filter", text), "2 s") for text in RARE_FILTERS] + [(("-s",), "5 s")]
    for args, goal in cases:
        seconds, output, memory = command("-i", path, *args)
        assert ("total" if "-s" in args else RARE) in output
        figure = f"{seconds:.2f} s, {memory >> 20} MiB"
        if plain:
            slower, same, _ = command("-i", plain, *args)
            assert same == output
            figure += f"; {slower / seconds:.0f}× as long without digests"
        row(f"`{' '.join(args)}`", figure, goal)
    seconds, _, memory = command("-i", path, "--filter", SLOW_FILTER)
    row("a filter that reads every row", f"{seconds:.1f} s, {memory >> 20} MiB")


def keys_during_a_scan(terminal):
    began = time.perf_counter()
    terminal.press(f"f{SLOW_FILTER} or row < 200\r", r"\d% ")
    terminal.press("T", CLOCKS[0])
    row("the first matches of a scan", f"{time.perf_counter() - began:.2f} s")
    terminal.press("T", CLOCKS[1])
    times, deadline = [], time.perf_counter() + 5
    while time.perf_counter() < deadline:
        for shape in CLOCKS:
            times.append(terminal.press("T", shape))
            terminal.rest(0.03)
    terminal.wait(r"\d% ")
    p50, p99 = (statistics.quantiles(times, n=100, method="inclusive")[n] * 1e3 for n in (49, 98))
    row("keys during a scan", f"p50 {p50:.0f} ms, p99 {p99:.0f} ms of {len(times)}", "50 ms")
    row("cancelling it", f"{terminal.press('c', 'row ') * 1e3:.0f} ms")


def on_the_screen(home, path, rows):
    first_row = r" 0\.\d{6} "
    with contextlib.closing(Terminal(home, "--demo")) as terminal:
        small = terminal.wait(first_row, terminal.began)
    with (
        contextlib.closing(Terminal(home, "-i", path)) as terminal,
        peak_memory(terminal.process.pid) as peak,
    ):
        first = terminal.wait(first_row, terminal.began)
        row("the first page", f"{first:.2f} s; the demo's takes {small:.2f} s", "1 s")
        terminal.press("\t", "details")
        row("End, at once", f"{terminal.press('G', f'row {rows:,} of'):.2f} s", "1 s")
        for text in RARE_FILTERS:
            terminal.press(f"f{text} (", "✗|Tab")  # unfinished, so that nothing is scanned yet
            terminal.rest(0.2)
            took = terminal.press("\x7f\r", rf"(?<!% )(?<!row )(?<![\d,])[1-9] of {rows:,}")
            row(f"filter `{text}`", f"{took:.2f} s", "2 s")
            terminal.press("c", "row ")
        terminal.press("g", "row 1 of")
        keys_during_a_scan(terminal)
        row("the Calls tab", f"{terminal.press('2', 'read +[1-9]'):.2f} s")
        row("the Timeline pane", f"{terminal.press('6]', 'a column'):.2f} s")
        row("memory, with its workers", f"{peak[0] >> 20} MiB", "400 MiB")


def record(path, rows):
    """Copies of single bytes, beside walks of /usr that keep naming files."""
    copy = f"dd if=/dev/zero of=/dev/null bs=1 count={rows * 9 // 40} status=none"
    walk = "while :; do find /usr -type f -size +9G; sleep 4; done"
    script = f"({walk}) & {copy}; cat {RARE}; {copy}; kill $!"
    assert run("-w", path, "sh", "-c", script, timeout=None).returncode == 0


def measure(title, home, path, plain=None):
    rows = load_session(path).stop
    print(f"\n| {title}: {rows:,} rows, {path.stat().st_size >> 20} MiB | Figure | Goal |")
    print("|---|---|---|")
    on_the_screen(home, path, rows)
    off_the_screen(path, plain)


def main(rows):
    def plant(builder):
        opens(builder, RARE.encode(), -errno.ENOTDIR)

    with tempfile.TemporaryDirectory() as name:
        home, path, plain = Path(name), Path(name, "large"), Path(name, "plain")
        write_session(path, rows, plant)
        write_session(plain, rows, plant, digests=False)
        measure("Made up", home, path, plain)
        if os.geteuid() == 0:
            record(path, rows)
            measure("Recorded", home, path)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000_000)
