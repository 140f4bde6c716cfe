"""A program runs under strace while we trace it too. Its log must read as our own session does."""

import collections
import functools
import os
import re
import shlex
import subprocess
import sys

import pytest

from ptrace_tui.analysis.findings.rules import find_findings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import one_of
from ptrace_tui.api import open_session
from ptrace_tui.query.filter import parse_filter
from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    ROOT,
    load_session,
    read_json,
    run,
    wait_until,
)

pytestmark = [pytest.mark.privileged, pytest.mark.thorough, pytest.mark.timeout(600)]

STRACE = os.environ.get("STRACE", "strace")
PROGRAM = [sys.executable, "-I", "-S", str(ROOT / "tests/workloads/troubled.py")]
OPTIONS = [
    *("", "-T -y", "-f", "-ff", "-ff -ttt -T -yy", "-ff -t", "-f -t", "-f -tt -T", "-f -ttt"),
    *("-f -r", "-f -y", "-f -yy", "-f -v", "-f -i -n", "-f -Y", "-f -x", "-f -xx -y", "-f -k"),
    *("-f -X raw", "-f -X verbose -yy", "-f -r -tt -T -yy -v -i -n -Y -xx -s 999", "-f 2>"),
]
PLANTED = {"busy-loop", "failed-connect", "fatal-signal", "fd-leak", "missing-library", "tiny-io"}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("logs")
    steps = []
    for number, options in enumerate(OPTIONS):
        (place := work / str(number)).mkdir()
        to = f"{options} {place}.log" if options.endswith("2>") else f"{options} -o {place}.log"
        steps.append(f"{STRACE} {to} {shlex.join(PROGRAM)} {place}")
    # strace and its target take turns, which is far quicker on one CPU.
    script = "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-ec", "\n".join(steps)
    done = run("-w", work / "ours", "-e", "!ptrace,process_vm_readv", *script, timeout=500)
    assert done.returncode == 0, done.stderr
    return work


@pytest.fixture(scope="module")
def ours(work):
    """For each run, its rows from its exec on, and their pids."""
    with open_session(work / "ours") as session:
        assert not session.totals["lost"]
        runs = []
        for start in session.rows(f'name == execve and args.filename == "{sys.executable}"'):
            forks = session.rows(f"name == fork and type == process and pid == {start['pid']}")
            where = one_of("pid", [start["pid"], *(fork["child_pid"] for fork in forks)])
            runs.append((list(session.rows(f"{where} and time >= {start['ts_ns']}ns")), where))
    return runs


def by_thread(rows):
    threads = collections.defaultdict(list)
    for row in rows:
        if row["type"] == "syscall":
            threads[row["tid"]].append(row)
    return threads


def agrees(logged, ours):
    """Whatever the log shows is what we saw. It may cut a string, or leave members out."""
    if isinstance(logged, dict) and isinstance(ours, dict):
        return all(agrees(value, ours[key]) for key, value in logged.items() if key in ours)
    if isinstance(logged, list) and isinstance(ours, list):
        return all(map(agrees, logged, ours))
    if isinstance(logged, str) and isinstance(ours, str):
        shorter, longer = sorted((logged, ours), key=len)
        same_flags = set(logged.split("|")) == set(ours.split("|"))
        return same_flags or longer.startswith(shorter[:-8] if len(shorter) > 24 else shorter)
    return logged is None or logged == ours


def same_file(logged, ours, named):
    """Without -y, a log has links unresolved, and no inodes."""
    if not logged or not ours or logged == ours:
        return bool(logged) == bool(ours) or not named
    if ":[" in ours:
        ends = re.findall(r"[\d.]+:\d+", logged)
        return logged.split(":")[0] in (ours.split(":")[0], "socket") and all(
            e in ours for e in ends
        )
    return not named and os.path.realpath(logged) == os.path.realpath(ours)


@functools.cache
def loaded(path):
    return load_session(path)


def findings(path, where=""):
    return find_findings(Scope(loaded(path), parse_filter(where)))


@pytest.mark.parametrize("options", OPTIONS)
def test_a_log_has_our_calls_files_and_findings(work, ours, options):
    number = OPTIONS.index(options)
    rows, where = ours[number]
    with open_session(work / f"{number}.log") as log:
        assert log.totals["skipped_lines"] == 0
        theirs = by_thread(log.rows())
    expected = by_thread(rows)
    assert theirs.keys() == (expected.keys() if "-f" in options else {rows[0]["tid"]})
    wrong, unnamed = [], collections.Counter()
    for tid, calls in theirs.items():
        assert [call["name"] for call in calls] == [call["name"] for call in expected[tid]]
        for logged, seen in zip(calls, expected[tid], strict=True):
            keys = ["pid", "ret", "errno", *(["comm"] if "-Y" not in options else [])]
            # A struct that strace shows only in part stays as the log spells it.
            raw = {"statbuf", "buf", "uargs", "act", "oact"} if "-X" in options else set()
            args = {name: value for name, value in logged["args"].items() if name not in raw}
            args.pop("rseq", None)  # strace 7 shows what it points to
            same = all(logged[key] == seen[key] for key in keys) and agrees(args, seen["args"])
            if not same or not same_file(logged["file"], seen["file"], "-y" in options):
                wrong.append(f"{logged['text']}\n{seen['text']}")
            if seen["file"] and not logged["file"]:
                unnamed[logged["args"].get("fd", logged["args"].get("dfd"))] += 1
    assert not wrong, "\n\n".join(wrong[:9])
    # Those that it began with, the one that it was sent, and a thread's if their order is unknown.
    assert sum(n for fd, n in unnamed.items() if fd not in (0, 1, 2)) <= 1 + (options == "-ff")

    def said(found):
        texts = (
            re.sub(r", in [\d.]+ \w+| of \S+| in \S+ \(.*|, (opened in|from) .*", "", f.text)
            for f in found
        )
        return {f.rule: text for f, text in zip(found, texts, strict=True)}

    mine, logs = said(findings(work / "ours", where)), said(findings(work / f"{number}.log"))
    if "-f" not in options:
        del mine["fatal-signal"]
    # strace may slow the loop to about the limit of a busy one, as it does to take stacks.
    slowed = "-k" in options or "busy-loop" not in mine
    assert "busy-loop" in logs or slowed
    if slowed:
        mine["busy-loop"] = logs["busy-loop"] = ""
    # With stacks, findings name code too, and leaks are told apart by it.
    assert logs.keys() == mine.keys() if "-k" in options else logs == mine
    assert PLANTED - {"fatal-signal"} <= logs.keys()


def test_answers_that_need_times_have_them_or_say_so(work):
    timed = work / f"{OPTIONS.index('-f -tt -T')}.log"
    assert "GET /" in run("-i", timed, "--report", "requests").stdout
    for report in ("requests", "endpoints", "conversations", "time", "why", "waits", "lookups"):
        assert run("-i", timed, "--report", report).returncode == 0
    refused = run("-i", work / f"{OPTIONS.index('-f')}.log", "--report", "time")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "-ttt -T" in refused.stderr


def test_stacks_are_those_of_the_log(work):
    with open_session(work / f"{OPTIONS.index('-f -k')}.log") as log:
        (row,) = log.rows("name == chdir")
        assert "libc.so" in row["stack"][0]["module"]
        assert row["stack"][0]["symbol"] == "chdir"
        assert log.count("stack.function == chdir") == 1


def test_output_on_the_same_stream_leaves_the_calls_as_they_are(tmp_path):
    script = r"""printf 42; printf '12 "a, (b\n'; echo 'read(3, "x", 1) = 1'; seq 40; ls /none
        /bin/echo child | cat; printf 'no end'"""
    clean, mixed = tmp_path / "clean", tmp_path / "mixed"
    for options in ([], ["-f"], ["-f", "-tt", "-T", "-e", "!rt_sigreturn"]):
        command = [*options, "sh", "-c", script]
        with open(tmp_path / "out", "w") as out, open(mixed, "w") as both:
            subprocess.run([STRACE, "-o", clean, *command], stdout=out, stderr=out, env=ENVIRONMENT)
            subprocess.run([STRACE, *command], stdout=both, stderr=both, env=ENVIRONMENT)
        with open_session(clean) as one, open_session(mixed) as other:
            where = "%desc and not (name == mmap) and not errno == ERESTARTSYS"
            calls = [
                sorted(
                    (r["name"], r["args"].get("count") or 0, r["ret"] or 0) for r in log.rows(where)
                )
                for log in (one, other)
            ]
            assert calls[0] == calls[1]
            assert other.totals["skipped_lines"] >= 39


def test_rows_of_a_pipe_come_while_strace_runs(tmp_path):
    rows = tmp_path / "rows"
    reader = shlex.join([*COMMAND, "-i", "-", "--no-tui"]) + f" >{rows} 2>&1"
    command = [STRACE, "-ttt", "-o", f"|{reader}", "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as strace:
        wait_until(lambda: rows.exists() and "ld.so.cache" in rows.read_text())
        strace.stdin.write(b"typed\n")
        strace.stdin.flush()
        wait_until(lambda: 'write(fd: 1, buf: "typed' in rows.read_text())
    text = rows.read_text()
    assert re.search(r'read\(fd: 0, buf: "typed\\n", count: \d+\) += 6', text)
    assert "+++ exit status: 0 +++" in text
    assert "skipped" not in text


def test_a_file_that_is_being_written_is_read_to_its_end_and_says_so(tmp_path):
    log = tmp_path / "log"
    with subprocess.Popen([STRACE, "-o", log, "cat"], stdin=subprocess.PIPE):
        wait_until(lambda: log.exists() and log.read_text().rstrip(", ").endswith("read(0"))
        done = run("-i", log, "-o", tmp_path / "rows.json")
    assert "still being written" in done.stderr
    *_, blocked, totals = read_json(tmp_path / "rows.json")
    assert (blocked["name"], blocked["unfinished"], totals["skipped_lines"]) == ("read", True, 0)
