"""Signals, endings, restarts, execs and refused calls, and the `file` of a row."""

import pytest

from ptrace_tui.store.opening import open_session
from ptrace_tui.syscalls.abi import Abi, machine_abis, names
from tests.support.decoding import WIDTHS
from tests.support.endings import check_endings

pytestmark = pytest.mark.privileged

THREAD_EXECS = {"bpf": 2000, "ptrace": 20}


@pytest.fixture(scope="module", params=["bpf", "ptrace"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def events(engine, build, trace):
    traced = trace(
        "--engine", engine, build("decode/events", "-w", "-static"), "all", THREAD_EXECS[engine]
    )
    assert traced.status == 0, traced.stderr
    assert traced.totals["lost"] == 0
    return traced


def rows_of(traced, comm, kind="syscall", name=None):
    """The rows of the process that took this name."""
    pid = next(row["pid"] for row in traced.rows if row.get("comm") == comm)
    rows = [row for row in traced.of_type(kind) if row["pid"] == pid]
    return [row for row in rows if name in (None, row.get("name"), row.get("event"))]


def test_signals_show_their_sender_and_value(events):
    queued, ignored = rows_of(events, "handled", "signal")
    assert (queued["signal"], queued["code"], queued["value"]) == ("SIGUSR1", "SI_QUEUE", 42)
    assert (ignored["signal"], ignored["code"]) == ("SIGUSR2", "SI_USER")
    assert queued["sender"] == ignored["sender"] == queued["pid"]
    assert rows_of(events, "handled", "process", "exit")[0]["status"] == 7


def test_a_return_from_a_handler_is_one_row_and_no_failure(events):
    # The sleeper's handler returns to a call that failed, so the register holds -EINTR.
    for comm in ("handled", "sleeper"):
        assert [row["errno"] for row in rows_of(events, comm, name="rt_sigreturn")] == [None]


def test_a_crash_shows_its_address(events):
    (fault,) = rows_of(events, "crashing", "signal")
    assert (fault["code"], fault["addr"], fault["sender"]) == ("SEGV_MAPERR", 0x1230, None)
    assert rows_of(events, "crashing", "process", "exit")[0]["signal"] == "SIGSEGV"


def test_a_fatal_signal_names_who_sent_it(events):
    (fatal,) = rows_of(events, "victim", "signal")
    assert (fatal["signal"], fatal["sender"]) == ("SIGTERM", rows_of(events, "killed")[0]["pid"])
    (ended,) = rows_of(events, "killed", "signal")
    assert (ended["code"], ended["status"]) == ("CLD_KILLED", "SIGTERM")


def test_a_restart_names_the_call_that_it_resumes(events):
    (sleep,) = rows_of(events, "sleeper", name="clock_nanosleep")
    assert (sleep["errno"], sleep["ret"]) == ("ERESTART_RESTARTBLOCK", None)
    assert 400 < sleep["args"]["rmtp"]["tv_sec"] <= 500
    restarts = [row["args"] for row in rows_of(events, "sleeper", name="restart_syscall")]
    assert len(restarts) >= 2
    assert all(args == {"resuming": "clock_nanosleep"} for args in restarts)


def test_a_call_that_seccomp_traps_has_no_result(events):
    (call,) = rows_of(events, "trapped", name="chdir")
    assert call["text"] == 'chdir(filename: "forbidden") = ?'
    (signal,) = rows_of(events, "trapped", "signal")
    assert (signal["code"], signal["syscall"]) == ("SYS_SECCOMP", "chdir")


def test_an_exec_has_its_whole_argv_and_environment(events):
    argv = ["long", "done", *(f"argument-{index}" for index in range(2, 601)), "L" * 20000]
    envp = [f"V{index}={index:0100}" for index in range(400)]
    envp += ["API_TOKEN=<masked>", "DATABASE_URL=postgres://app:<masked>@db/main"]
    failed, done = rows_of(events, "long_exec", name="execve")
    for call in (failed, done):
        assert (call["args"]["argv"], call["args"]["envp"]) == (argv, envp)
        assert "envp: [402 vars]" in call["text"]
        assert "truncated" not in call
    assert (failed["errno"], done["ret"]) == ("ENOENT", 0)
    assert rows_of(events, "long_exec", "process", "exec")[0]["argv"] == argv


def test_no_copy_of_a_secret_is_in_the_session(events):
    session = open_session(str(events.session))
    session.refresh()
    rows = session.rows(range(session.columns.stop))
    payloads = b"".join(row.raw.payload for row in rows)
    session.close()
    assert payloads.count(b"API_TOKEN=<masked>") >= 3
    assert b"hunter2" not in payloads
    assert b"hunter3" not in payloads


def test_secrets_can_be_kept(engine, trace):
    traced = trace("--engine", engine, "--keep-secrets", "true", env={"API_TOKEN": "hunter2"})
    assert "API_TOKEN=hunter2" in traced.calls("execve")[0]["args"]["envp"]


def test_an_argv_beyond_the_limit_is_marked(events):
    (call,) = rows_of(events, "endless_exec", name="execve")
    assert call["truncated"] == ["argv"]
    assert 128 * 1024 - 100 <= len("".join(call["args"]["argv"])) < 390000


def test_an_exec_from_an_untouched_page_is_whole(events):
    (call,) = rows_of(events, "cold_exec", name="execve")
    assert (call["args"]["argv"], call["args"]["envp"]) == (["cold", "done"], ["COLD=1"])
    assert call["args"]["filename"] == call["file"] == events.calls("execve")[0]["file"]


def test_a_script_shows_the_callers_argv_then_the_interpreters(events):
    (call,) = rows_of(events, "script_exec", name="execveat")
    assert call["args"]["argv"] == ["by-caller"]
    assert call["file"] == str(events.session.parent / "script")
    assert rows_of(events, "script_exec", "process", "exec")[0]["argv"][1] == "done"


def test_execs_by_a_second_thread_all_return_zero(events, engine):
    again = [call for call in events.calls("execve") if call["args"]["argv"][0] == "again"]
    counts = [int(call["args"]["argv"][2]) for call in again]
    assert counts == list(reversed(range(THREAD_EXECS[engine])))
    assert {call["ret"] for call in again} == {0}


@pytest.mark.parametrize("way", ["clone", "vfork", "clone3", "double fork", "thread"])
def test_a_child_is_seen_from_its_first_call(events, way):
    (call,) = (row for row in events.calls("chdir") if row["args"]["filename"] == f"by {way}")
    own = [row for row in events.calls() if row["tid"] == call["tid"]]
    assert way == "thread" or own[0] == call  # libc sets a thread up first
    creating = events.calls("clone", "clone3", "vfork")
    assert [row["ret"] for row in creating].count(call["tid"]) == 1
    assert all(row["ret"] != 0 for row in creating)
    assert [row.get("child_tid") for row in events.of_type("process")].count(call["tid"]) == 1


def test_descriptors_are_named_though_only_their_use_is_traced(engine, build, trace):
    traced = trace("--engine", engine, "-e", "pwrite64", build("decode/reuse"))
    assert traced.status == 0, traced.stderr
    calls = traced.calls("pwrite64")
    assert len(calls) == 4 * 250
    directory = traced.session.parent
    assert [row["file"] for row in calls] == [str(directory / row["args"]["buf"]) for row in calls]


def test_file_is_absolute(events):
    (call,) = rows_of(events, "long_exec", name="execve")[:1]
    assert call["file"] == str(events.session.parent / "missing")
    (call,) = rows_of(events, "cold_exec", name="openat")[:1]
    assert call["file"] == str(events.session.parent / "cold")


@pytest.mark.parametrize("width", WIDTHS)
def test_every_number_with_garbage_is_a_row(engine, width, build, trace):
    traced = trace("--engine", engine, build("decode/garbage", *WIDTHS[width]))
    assert traced.status == 0, traced.stderr
    abi = Abi.I386 if width == "i386" else machine_abis()[0]
    numbers = [names(abi).get(number, f"syscall_{number}") for number in range(600)]
    made = [name for name in numbers if name not in ("uprobe", "uretprobe")] * 6
    *refused, last = traced.calls()[-len(made) - 1 :]
    assert [row["name"] for row in refused] == made
    assert last["name"] == "exit_group"
    assert all(row["text"].isprintable() for row in refused)
    # These are rows before they return, or have a register in place of a result.
    resultless = ("exit", "exit_group", "sigreturn", "rt_sigreturn")
    assert {row["errno"] for row in refused if row["name"] not in resultless} == {"EDOM"}
    if engine == "bpf":  # the kernel never reports the entry of a refused call
        assert {row["dur_ns"] for row in refused} == {None}


def test_a_process_ends_once_with_the_status_that_its_parent_gets(engine, build, trace):
    check_endings(build, trace, 150, "--engine", engine)
