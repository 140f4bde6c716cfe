"""The flight recorder on a busy Redis: one planted failure, and its memory and disk over time.

python -m tests.bench.recorder [MINUTES [TRIGGER]]      (as root; 30 minutes by default)
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from ptrace_tui.api import open_session
from ptrace_tui.system.procfs import children_of
from tests.bench.large import family_memory
from tests.support.running import COMMAND, ENVIRONMENT, load_session
from tests.support.servers import Redis

KEEP_S, AFTER_S = 30, 5
PLANTED = "name == chdir and errno == ENOENT"


def keep_busy(server, done):
    """Clients that stay, and then clients that connect for each request, which makes names."""
    while not done.is_set():
        server.run("redis-benchmark", "-p", server.port, "-n", 200_000, "-t", "set,get")
        server.run("redis-benchmark", "-p", server.port, "-n", 2000, "-t", "get", "-k", 0)


def in_files(pid):
    """The bytes of its nameless files: those in memory, and those on a disk."""
    sizes = [0, 0]
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if (name := os.readlink(link)).endswith("(deleted)"):
                sizes[not name.startswith("/memfd:")] += link.stat().st_blocks * 512
    return sizes


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def one_minute(tracer, catches):
    """The most memory of the recorder and of the collector, the disk, and the recorder's CPU."""
    pid, began, samples = tracer.pid, cpu_seconds(tracer.pid), []
    for _ in range(30):
        time.sleep(2)
        collector = sum(map(family_memory, children_of(pid)))
        in_memory, on_disk = in_files(pid)
        on_disk += sum(path.stat().st_size for path in catches.iterdir())
        samples.append((family_memory(pid) - collector + in_memory, collector, on_disk))
    cpu = (cpu_seconds(pid) - began) / 60
    return *(max(each) >> 20 for each in zip(*samples, strict=True)), cpu


def check_catch(path, planted_at):
    with open_session(path) as catch:
        (fired,) = catch.rows(f"trigger == true and {PLANTED}")
        nameless = catch.count("name in (read, write) and file !~ '?*'")
        wall_s, totals = (catch.header["wall_ns"] + fired["ts_ns"]) / 1e9, catch.totals
    session = load_session(path)
    first, last = (session.row(number).raw.end_ns for number in (0, session.stop - 1))
    before, after = (fired["ts_ns"] - first) / 1e9, (last - fired["ts_ns"]) / 1e9
    print(f"\n{path.name}: {session.stop:,} rows, {totals['lost']} lost, {nameless} with no name")
    print(f"It has {before:.3f} s before the failure and {after:.3f} s after it.")
    print(f"Its clock puts that {wall_s - planted_at:.3f} s after the order was given.")
    assert abs(before - KEEP_S) < 0.2 and abs(after - AFTER_S) < 0.2 and not nameless


def main(minutes, trigger):
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        server, done = Redis(Path(name)), threading.Event()
        (catches := Path(name, "catches")).mkdir()
        command = [*server.command[:-2], "--save", "", "--enable-protected-configs", "yes"]
        redis = subprocess.Popen(list(map(str, command)), cwd=name, stdout=subprocess.DEVNULL)
        stack.callback(redis.terminate)
        server.wait_until_ready()
        options = f"--keep {KEEP_S} --after {AFTER_S} --catches 0 -p {redis.pid}".split()
        line = [*COMMAND, *options, "--trigger", trigger, "-w", catches / "redis.ptui"]
        tracer = subprocess.Popen(line, env=ENVIRONMENT, stdin=subprocess.DEVNULL)
        stack.callback(tracer.terminate)
        (load := threading.Thread(target=keep_busy, args=(server, done))).start()
        stack.callback(load.join)
        stack.callback(done.set)
        print("| Minute | Recorder, MiB | Collector, MiB | Disk, MiB | Recorder's CPU |")
        print("|--:|--:|--:|--:|--:|")
        for minute in range(1, minutes + 1):
            *sizes, cpu = one_minute(tracer, catches)
            print(f"| {minute} | {' | '.join(map(str, sizes))} | {cpu:.0%} |", flush=True)
            if minute == max(minutes // 3, 1):
                planted_at = time.time()
                server.run("redis-cli", "-p", server.port, "config", "set", "dir", "/nowhere")
        tracer.terminate()
        assert tracer.wait() == 0
        (catch,) = catches.iterdir()
        check_catch(catch, planted_at)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30, " or ".join([PLANTED, *sys.argv[2:]]))
