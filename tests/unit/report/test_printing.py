import json
import os
import re
import signal
import subprocess
import time

import pytest

from ptrace_tui.cli.jobs import progress
from ptrace_tui.cli.output import Output
from ptrace_tui.format.records import Count
from tests.support.builder import SessionBuilder
from tests.support.running import COMMAND, PATIENCE, run, wait_until

LOSS = "lost 1,234 syscalls and 1 other row; use a larger -m or a narrower -e"


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def names(text):
    return " ".join(row.get("name") or row["type"] for row in objects(text))


def test_text(replay):
    done = replay()
    lines = done.out.splitlines()
    assert re.fullmatch(
        r'     0\.412 \( 0\.001 ms\): main/100 openat\(dfd: CWD, filename: "/notes".*\) +'
        r"= -1 ENOENT \(No such file or directory\)",
        lines[0],
    )
    assert 'read(fd: 3</etc/hosts>, buf: "a\\n", count: 99)' in lines[1]
    assert 'buf: "b\\n"' in lines[5]
    assert lines[1].index(" = ") == lines[6].index(" = ")
    assert lines[4].endswith(f"!!! {LOSS} !!!")
    assert lines[-1].endswith(" ... [unfinished]")
    assert len(lines) == 10
    assert done.err == f"ptrace-tui: {LOSS}\n"
    assert "dfd: AT_FDCWD" in replay("--show-prefix").out


@pytest.mark.parametrize("name", ["text", "json", "csv"])
def test_traced_bytes_cannot_drive_a_terminal(replay, name):
    done = replay("--format", name, "-S", "--summary-mode", "thread")
    assert (done.out + done.err).replace("\n", "").isprintable()


def test_colour_adds_nothing_but_colour(replay):
    colored = replay("-S", "--color", "always").out
    assert "\x1b[1;31m-1 ENOENT\x1b[0m" in colored
    assert re.sub(r"\x1b\[[\d;]+m", "", colored) == replay("-S").out


def test_wall_clock(replay):
    clock = time.strftime("%H:%M:%S", time.localtime(1_700_000_000))
    assert replay("-T").out.startswith(f"{clock}.000412 (")
    assert objects(replay("-T", "--format", "json").out)[0]["wall_ns"] == 1700000000000412000


def test_json(replay):
    opened, read, written, sent, lost, *_, blocked, totals = objects(replay("--format", "json").out)
    assert opened | {"args": None, "text": None} == {
        "type": "syscall", "ts_ns": 412_000, "dur_ns": 500, "pid": 100, "tid": 100, "comm": "main",
        "cpu": 0, "abi": "x86_64", "name": "openat", "args": None, "ret": -1, "errno": "ENOENT",
        "file": "/notes", "text": None,
    }  # fmt: skip
    assert opened["text"].startswith("openat(dfd: AT_FDCWD")
    assert (read["args"], read["ret"]) == ({"fd": 3, "buf": "a\n", "count": 99}, 2)
    assert written["truncated"] == ["buf"]
    assert (sent["signal"], sent["sender"]) == ("SIGTERM", 7)
    assert (lost["count"], lost["text"]) == (1234, LOSS)
    assert [blocked[key] for key in ("unfinished", "waits_on", "ret")] == [True, [], None]
    assert totals == {"type": "totals", "syscalls": 6, "lost": 1234, "lost_other": 1}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--filter", "failed"], "openat lost read"),
        (["-P", "/etc/hosts", "-P", "/nothing"], "read lost read read read"),
        (["-P", "/etc/hosts", "--filter", "failed or pid == 200"], "lost read read"),
        (["-e", "write,open*"], "openat write signal lost process"),
        (["-e", "!read"], "openat write signal lost exit_group process"),
        (["-e", "%file"], "openat signal lost process"),
        (["-e", "read", "-Z"], "signal lost read process"),
        (["--duration", "10"], "write signal lost process"),
        (["--no-syscalls"], "signal lost process"),
        (["--max-events", "3"], "openat read write"),
        (["--max-events", "2", "--filter", "name == read"], "read lost read"),
        (["--time-limit", "1ms"], "openat read write"),
    ],
)
def test_options_choose_rows_and_never_hide_a_loss(replay, args, expected):
    done = replay("--format", "json", *args)
    assert names(done.out) == f"{expected} totals"
    assert LOSS in done.err


def test_summary_as_json(replay):
    *rows, _ = objects(replay("--errno-summary", "--format", "json").out)
    assert [row["name"] for row in rows] == ["write", "read", "openat", "exit_group"]
    assert rows[1] == {
        "type": "summary", "name": "read", "calls": 3, "errors": 1, "total_ns": 3000, "min_ns": 500,
        "max_ns": 2000, "p50_ns": 500, "p99_ns": 2000, "errnos": {"EAGAIN": 1},
    }  # fmt: skip
    *rows, _ = objects(replay("-s", "--summary-mode", "thread", "--format", "json").out)
    assert [row["tid"] for row in rows] == [100, 100, 100, 201]


def test_summary_as_text(replay):
    table = replay("-s").out
    assert table.splitlines()[1].split() == ["write", "1", "0", *["20.000"] * 5, "100.0"]
    assert re.search(r"^total +6 +2 +20\.00[34]$", table, re.MULTILINE)
    assert table.endswith(f"1 call still unfinished\nthe counts are too low: {LOSS}\n")
    assert replay("-S").out == f"{replay().out}\n{table}"
    assert re.search(r"^  ENOENT +1$", replay("--errno-summary").out, re.MULTILINE)
    assert replay("-s", "--filter", "pid == 9").out.startswith("no calls\n")


def test_calls_that_the_kernel_counted_are_in_the_summary(replay, tmp_path):
    builder = SessionBuilder()
    builder.call("read", dur=100)
    builder.extra.append([Count(builder.main, 0, 0, 11, 99, 99 * 4000, 4000, 4000)])
    path = builder.save(tmp_path / "counted.ptui")
    row, totals = objects(replay("-s", "--format", "json", session=path).out)
    assert (row["calls"], row["errors"], totals["syscalls"]) == (100, 99, 100)
    assert (row["min_ns"], row["p50_ns"], row["total_ns"]) == (100, 4000, 396_100)


def test_an_export_shows_progress_on_a_terminal_and_clears_it(replay, tmp_path, monkeypatch):
    master, terminal = os.openpty()
    monkeypatch.setattr(progress, "_FIRST_AFTER_S", 0)
    monkeypatch.setattr(progress, "standard_error", lambda: Output(terminal, "the terminal"))
    replay("-o", tmp_path / "rows.csv")
    shown = b""
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(master, 4096)
    os.close(terminal)
    os.close(master)
    assert re.search(r"█+░* +\d+%  9 rows", shown.decode())


def test_saving_the_chosen_rows(replay, tmp_path):
    assert replay("--filter", "failed", "-w", tmp_path / "few.ptui").out == ""
    rows = replay("--format", "json", "--filter", "pid != 200", session=tmp_path / "few.ptui").out
    assert names(rows) == "openat lost read totals"


def test_a_cut_session_says_so(replay, saved, tmp_path):
    (cut := tmp_path / "cut.ptui").write_bytes(saved.read_bytes()[:-20])
    done = replay("--format", "json", session=cut)
    assert "cut short" in done.err
    assert "cut short" in objects(done.out)[-1]["damage"][-1]


def test_an_output_file_is_private_and_replaced_whole(replay, tmp_path):
    replay("-o", out := tmp_path / "rows.jsonl")
    assert out.stat().st_mode & 0o777 == 0o600
    replay("-o", out, "--max-events", "1")
    assert names(out.read_text()) == "openat totals"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--filter", "dur > 1 or nmae == 3"], "name?\n  dur > 1 or nmae == 3\n             ^^^^"),
        (["--filter", "name == opnat", "-o", "earlier"], "did you mean openat?"),
        (["-o", "link"], "would overwrite the session of -i"),
        (["-w", "new", "-o", "./new"], "would overwrite the session of -w"),
        (["-w", "link", "--filter", "failed"], "-w"),
        (["-o", "copy"], "it is a session"),
        (["-o", "."], "it is a directory"),
        (["-o", "missing/rows"], "does not exist"),
        (["-s", "-o", "x.parquet"], "rows only"),
        (["--findings", "--format", "csv"], "no place for --findings"),
    ],
)
def test_a_mistake_changes_no_file(replay, saved, tmp_path, monkeypatch, args, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(saved)
    (tmp_path / "copy").write_bytes(saved.read_bytes())
    (tmp_path / "earlier").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert said in replay(*args, status=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_binary_is_kept_off_a_terminal(saved):
    master, terminal = os.openpty()
    done = run("-i", saved, "--format", "parquet", capture_output=False, stdout=terminal, stderr=-1)
    os.close(terminal)
    os.close(master)
    assert (done.returncode, "give -o FILE" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", ["text", "parquet"])
def test_a_full_disk(replay, name):
    done = replay("-o", "/dev/full", "--format", name, status=1)
    assert "cannot write /dev/full: No space left on device" in done.err


@pytest.fixture
def long_replay(spawn, tmp_path):
    """One that has filled its pipe, and has much more to write."""
    builder = SessionBuilder()
    for _ in range(20_000):
        builder.call("getppid")
    path = builder.save(tmp_path / "long.ptui")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    process = spawn(*COMMAND, "-i", path, "--format", "json", **pipes)
    assert process.stdout.read(1) == b"{"
    return process


def test_a_closed_pipe_ends_it_quietly(long_replay):
    long_replay.stdout.close()
    assert (long_replay.wait(PATIENCE), long_replay.stderr.read()) == (0, b"")


def test_an_interrupted_replay_ends_its_output_and_says_what_is_missing(long_replay):
    long_replay.send_signal(signal.SIGINT)
    out, err = long_replay.communicate(timeout=PATIENCE)
    *rows, totals = objects("{" + out.decode())
    assert f"interrupted: {20_000 - len(rows):,} rows left unwritten" in err.decode()
    assert (totals["syscalls"], long_replay.returncode) == (20_000, 130)


def test_a_reader_that_has_stalled_does_not_hold_up_an_interrupt(long_replay):
    long_replay.send_signal(signal.SIGTERM)
    wait_until(lambda: long_replay.poll() is not None)
    assert b"Traceback" not in long_replay.stderr.read()
