"""What a workload made is recorded or counted as lost, whenever the tracer came and however.

The workload keeps its own list of calls. Its idle calls and its probe hits are numbered, which
tells where on that list the tracer came in. PTRACE_TUI_SEEDS=200 tries more mixes.
"""

import functools
import itertools
import json
import os
import random
import re
import signal
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from ptrace_tui.analysis.tallies.totals import FileTally
from tests.support.ledger import PROBE, Ledger
from tests.support.probing import rows_of
from tests.support.running import COMMAND, children, load_session, read_json, run

pytestmark = pytest.mark.privileged

SEEDS = range(int(os.environ.get("PTRACE_TUI_SEEDS", "8")))
IDLE = "futex"
OTHER_CALLS = (
    "pread64 pwrite64 write readv sendto recvfrom recvmsg sendfile read copy_file_range splice "
    "sendmmsg recvmmsg lseek exit exit_group"
)


@dataclass
class Mix:
    options: list
    tids: list
    calls: set | None = None  # None for all
    only_failures: bool = False
    probed: bool = False

    def takes(self, entry):
        if entry.name == PROBE:
            return self.probed
        chosen = self.calls is None or entry.name in self.calls
        return chosen and (entry.result < 0 or not self.only_failures)


def overflows(seed):
    return seed % 4 == 1


def choose_mix(dice, ledger, program, seed):
    """Engines and overflows take turns, so that a few seeds have every one."""
    mix = Mix(["--string-limit", dice.choice([0, 16, 256, 4096])], ledger.tids)
    if dice.random() < 0.3:
        mix.tids = dice.sample(ledger.tids, 2)
        mix.options += ["-t", ",".join(map(str, mix.tids))]
    else:
        mix.options += ["-p", ledger.process.pid]
    if dice.random() < 0.3:
        mix.calls = {IDLE, *dice.sample(OTHER_CALLS.split(), 8)}
        mix.options += ["-e", ",".join(sorted(mix.calls))]
    if dice.random() < 0.15:
        mix.only_failures = True
        mix.options += ["--failure"]
    if seed % 4 == 3:
        mix.options += ["--engine", "ptrace"]
        return mix
    mix.options += ["--buffers", dice.choice(["cpu", "pid"])]
    if probe := dice.choice([None, PROBE, f"{PROBE}%return", f"{PROBE}%return"]):
        mix.probed = True
        mix.options += ["--probe", f"{program}:{probe}"]
    if dice.random() < 0.2:
        mix.options += ["-k"]
    if overflows(seed):
        mix.options += ["-m", "64K"]
    return mix


def tag_of(row):
    if row["name"] == IDLE:
        return row["args"]["val"]
    return (
        row["args"]["tag"] or row["ret"] - 1
    )  # a hit that began before the probe has no arguments


def seen(row):
    if row["name"] in (IDLE, PROBE):
        return row["name"], tag_of(row)
    return row["name"], row["ret"] or 0


def made(entry):
    return entry.name, entry.tag or entry.result


def since_attach(entries, rows):
    """Every thread must show in the workload's idle time, before its first step."""
    first_step = next((at for at, e in enumerate(entries) if not e.tag), len(entries))
    assert rows and rows[0] in map(made, entries[:first_step])
    return entries[list(map(made, entries)).index(rows[0]) :]


def file_key(name):
    """The same for a descriptor's link in /proc and for its name in a session."""
    unix = re.match(r"UNIX:\[(\d+)", name)
    return f"socket:[{unix[1]}]" if unix else name


def bytes_moved(ledger, entries):
    moved = Counter()
    for entry in entries:
        for descriptor, way in (entry.source, "received"), (entry.destination, "sent"):
            if descriptor >= 0:
                moved[ledger.links[descriptor], way] += entry.size
    return moved


def bytes_by_file(path):
    session, tally = load_session(path), FileTally()
    tally.add(session, session.columns)
    found = Counter()
    for stats in tally.rows():
        name = file_key(stats.file.decode())
        found.update({(name, "received"): stats.read, (name, "sent"): stats.written})
    return found


def bytes_in_conversations(path):
    found = Counter()
    lines = run("-i", path, "--report", "conversations", "--format", "json").stdout.splitlines()
    for exchange in filter(lambda row: row["type"] == "exchange", map(json.loads, lines)):
        for turn in filter(None, (exchange["request"], exchange["reply"])):
            found[file_key(exchange["file"]), turn["direction"]] += turn["bytes"]
    return found


def calls_in_summary(path):
    lines = run("-i", path, "-s", "--format", "json").stdout.splitlines()
    return Counter(
        {r["name"]: r["calls"] for r in map(json.loads, lines) if r["type"] == "summary"}
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_recorded_and_lost_add_up_to_what_was_made(build, spawn, attach, tmp_path, seed):
    dice, program = random.Random(seed), build("ledger")
    ledger = Ledger(
        spawn, program, tmp_path, seed, dice.randint(2, 5), 1500 if overflows(seed) else 200
    )
    mix = choose_mix(dice, ledger, program, seed)
    print(*mix.options)
    time.sleep(dice.random() / 50)
    tracer = attach(*mix.options)
    time.sleep(dice.random() / 50)
    collector = children(tracer.pid)[0]
    if overflows(seed):
        os.kill(collector, signal.SIGSTOP)
    ledger.finish()
    if overflows(seed):
        os.kill(collector, signal.SIGCONT)
    *rows, totals = rows_of(tracer)

    calls = [row for row in rows if row["type"] in ("syscall", "probe")]
    assert {row["tid"] for row in calls} == set(mix.tids)
    expected, missing = [], Counter()
    for tid in mix.tids:
        recorded = [seen(row) for row in calls if row["tid"] == tid]
        entries = since_attach(list(filter(mix.takes, ledger.entries(tid))), recorded)
        remaining = map(made, entries)
        assert all(row in remaining for row in recorded), "a row was invented, or is out of order"
        missing += Counter(entry.name for entry in entries) - Counter(name for name, _ in recorded)
        expected += entries
    missing_other = missing.pop(PROBE, 0) + len(mix.tids)
    missing_other -= sum(row.get("event") == "exit" for row in rows)
    if overflows(seed) and not mix.calls and not mix.only_failures:
        assert missing
    if "skipped" in tracer.warnings:  # then the count takes in other processes' events
        assert missing.total() + missing_other <= totals["lost"] + totals["lost_other"]
    else:
        assert (totals["lost"], totals["lost_other"]) == (missing.total(), missing_other)
    assert calls_in_summary(tracer.session) == Counter(row["name"] for row in calls)

    moved = bytes_moved(ledger, expected)
    talked = Counter({key: size for key, size in moved.items() if not key[0].startswith("/")})
    by_file, in_talk = bytes_by_file(tracer.session), bytes_in_conversations(tracer.session)
    if missing:
        assert by_file <= moved and in_talk <= talked
    else:
        assert (by_file, in_talk) == (moved, talked)


def test_calls_counted_in_the_kernel_add_up(build, spawn, tmp_path):
    """With -s alone, a busy thread sends counts instead of rows."""
    output = tmp_path / "summary.json"
    tracer = *COMMAND, "-s", "--summary-mode=thread", "-o", output
    ledger = Ledger(functools.partial(spawn, *tracer), build("ledger"), tmp_path, 0, 4, 3000)
    ledger.finish()
    *rows, totals = read_json(output)
    tids, names = ledger.tids[1:], OTHER_CALLS.split()  # the first also loaded the program
    counted = {(row["tid"], row["name"]): row["calls"] for row in rows}
    steps = Counter((tid, entry.name) for tid in tids for entry in ledger.entries(tid))
    for key in itertools.product(tids, names):
        assert counted.get(key, 0) == steps[key], key
    assert totals["lost"] == 0
