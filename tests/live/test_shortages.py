"""With no room to print, or too little memory, threads or descriptors: it works, or says so."""

import json
import os
import subprocess

import pytest

from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.writer import encode_events
from tests.support.builder import SessionBuilder
from tests.support.running import COMMAND, ENVIRONMENT, PATIENCE, load_session

NO_THREADS = "ulimit -s 2000000 -v 2000000"  # a stack would fill the address space
PRINTING = [
    "--help",
    "--version",
    "--man",
    "--completion bash",
    "--probe-list libc:getp*",
    "--dry-run --probe libc:getpid",
    "--demo -s",
]


def in_shell(line, before=":", **options):
    return subprocess.run(
        ["bash", "-fc", f'{before}; exec "$@" {line}', "bash", *COMMAND],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        stdin=subprocess.DEVNULL,
        env=ENVIRONMENT,
        text=True,
        timeout=2 * PATIENCE,
    )


def assert_one_sentence(done, words, status=1):
    assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
    assert done.stderr.startswith("ptrace-tui: ")
    assert words in done.stderr


@pytest.mark.parametrize("line", [*PRINTING, "--doctor"])
def test_a_full_standard_output(line):
    assert_one_sentence(in_shell(f"{line} >/dev/full"), "No space left")


@pytest.mark.parametrize(("line", "status"), [("--version", 1), ("--man", 1), ("-w - true", 2)])
def test_a_closed_standard_output(line, status):
    assert_one_sentence(in_shell(f"{line} >&-"), "closed", status)


@pytest.mark.parametrize("line", ["--help", "--man"])
def test_a_reader_that_has_gone(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_shell(line, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("errors", ["2>&-", "2>/dev/full"])
def test_a_message_that_cannot_be_written_changes_neither_output_nor_status(errors):
    done = in_shell(f"--frobnicate {errors}")
    assert (done.returncode, done.stdout) == (2, "")


def test_recording_needs_no_standard_stream_and_a_command_finds_them_closed(tmp_path):
    closed = "'for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && exit 9; done; exit 5'"
    done = in_shell(f"--engine ptrace -w s sh -c {closed} <&- >&- 2>&-", cwd=tmp_path)
    assert done.returncode == 5
    assert load_session(tmp_path / "s").damage() == []


@pytest.fixture(scope="module")
def long_session(tmp_path_factory):
    """300,000 rows."""
    builder = SessionBuilder()
    for _ in range(1000):
        builder.call("getppid")
    *start, end = builder.chunks()
    rows = encode_events(EVENTS, Events.from_rows(builder.events))
    path = tmp_path_factory.mktemp("long") / "long.ptui"
    path.write_bytes(b"".join([*start, rows * 299, end]))
    return path


@pytest.mark.parametrize("kibibytes", [2_000_000, 600_000])
def test_many_rows_fit_in_a_limited_address_space(long_session, kibibytes):
    done = in_shell(f"-i {long_session} -s --format json", f"ulimit -v {kibibytes}")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout.splitlines()[0])["calls"] == 300_000


@pytest.mark.parametrize("limit", ["-v 100000", "-v 170000", "-d 40000"])
def test_too_little_memory(long_session, limit):
    assert_one_sentence(in_shell(f"-i {long_session} -s", f"ulimit {limit}"), "memory")


@pytest.mark.parametrize("kibibytes", [250_000, 280_000])
def test_memory_that_runs_out_midway_is_not_taken_for_damage(long_session, kibibytes):
    """Where it runs out, and whether, depends on the libraries' builds."""
    done = in_shell(f"-i {long_session} -s --filter 'not abc'", f"ulimit -v {kibibytes}")
    if done.returncode:
        assert_one_sentence(done, "ulimit -v")
    else:
        assert (done.stderr, "300000" in done.stdout) == ("", True)


def test_a_diff_that_lacks_memory_does_not_say_that_the_runs_differ(long_session):
    done = in_shell(f"--diff {long_session} {long_session}", "ulimit -v 170000")
    assert_one_sentence(done, "memory", status=2)


@pytest.mark.parametrize("count", [6, 10])
def test_too_few_descriptors(count):
    assert_one_sentence(in_shell("--engine ptrace true", f"ulimit -n {count}"), "ulimit -n")


def test_a_trace_that_can_start_no_thread_runs_nothing(tmp_path):
    done = in_shell("--engine ptrace touch ran", NO_THREADS, cwd=tmp_path)
    assert_one_sentence(done, "cannot start a thread")
    assert os.listdir(tmp_path) == []


def test_a_replay_needs_no_thread():
    done = in_shell("--demo -s", NO_THREADS)
    assert (done.returncode, "openat" in done.stdout, "thread" in done.stderr) == (0, True, False)
