"""Files that are written over: on full disks, by two tracers at once, and among others' links."""

import os
import random
import shlex
import signal
import subprocess
import threading

import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.format.payload import Field
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder
from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    PATIENCE,
    children,
    load_session,
    run,
    wait_until,
)
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

NOISE = "dd if=/dev/urandom of=/dev/null bs=256 count=3000 status=none"
STRANGER = 4242


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A session that is some 300 KB in any form."""
    builder, chance = SessionBuilder(), random.Random(1)
    for _ in range(1200):
        data = Field(1, Part.DATA, 0, 0, chance.randbytes(256))
        builder.call("write", 1, 4096, 256, result=256, fields=[data])
    return builder.save(tmp_path_factory.mktemp("large") / "large.ptui")


@pytest.fixture
def small(tmp_path_factory):
    builder = SessionBuilder()
    builder.call("getppid")
    return builder.save(tmp_path_factory.mktemp("small") / "small.ptui")


def in_namespace(directory, script):
    """`ptrace_tui` is the product, and whatever is mounted is gone afterwards."""
    script = f'ptrace_tui() {{ {shlex.join(COMMAND)} "$@"; }}; {script}'
    return subprocess.run(
        ["unshare", "--mount", "sh", "-c", script],
        cwd=directory,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )


def on_small_disk(directory, name, earlier, line, *, full=False):
    """Runs where 64 KB hold an earlier file, and gives what is there in the end too."""
    (directory / "earlier").write_bytes(earlier)
    fill = "cat /dev/zero >filler 2>/dev/null" if full else ":"
    done = in_namespace(
        directory,
        f"mkdir disk && mount -t tmpfs -o size=64k none disk && cd disk && cp ../earlier {name}; "
        f"{fill}; ptrace_tui {line}; status=$?; rm -f filler; cp -a . ../after; exit $status",
    )
    return done, {path.name: path.read_bytes() for path in (directory / "after").iterdir()}


def test_a_full_disk_keeps_the_earlier_session_and_runs_nothing(small, tmp_path):
    earlier = small.read_bytes()
    done, files = on_small_disk(tmp_path, "s", earlier, "-w s touch ../ran", full=True)
    assert files == {"s": earlier}
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_disk_that_fills_keeps_the_earlier_session_and_the_new_rows(small, tmp_path, engine):
    earlier = small.read_bytes()
    done, files = on_small_disk(tmp_path, "s", earlier, f"--engine {engine} -w s {NOISE}")
    assert files["s"] == earlier
    assert (done.returncode, sorted(files)) == (1, ["s", "s.partial"])
    assert "s.partial" in done.stderr
    partial = load_session(tmp_path / "after/s.partial")
    assert (partial.totals.syscalls > 0, partial.damage()) == (True, [])


def test_a_disk_that_fills_keeps_earlier_rows_and_the_new_ones(tmp_path):
    done, files = on_small_disk(tmp_path, "rows", b"precious", f"-o rows {NOISE}")
    assert files["rows"] == b"precious"
    assert (done.returncode, sorted(files)) == (1, ["rows", "rows.partial"])
    assert b"execve(" in files["rows.partial"]


@pytest.mark.parametrize("name", ["rows.txt", "rows.parquet", "rows.ptui"])
def test_an_export_that_does_not_fit_keeps_the_earlier_one(large, small, tmp_path, name):
    flag, earlier = ("-w", small.read_bytes()) if name.endswith("ptui") else ("-o", b"precious")
    done, files = on_small_disk(tmp_path, name, earlier, f"-i {large} {flag} {name}")
    assert files == {name: earlier}
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize("victim", ["collector", "viewer"])
def test_a_killed_trace_does_not_cost_the_earlier_session(spawn, small, tmp_path, victim):
    (session := tmp_path / "s").write_bytes(earlier := small.read_bytes())
    inode, target = session.stat().st_ino, spawn("sleep", "1000")
    tracer = spawn(*COMMAND, "--engine", "ptrace", "-w", "s", "-p", target.pid)
    wait_until(lambda: session.stat().st_ino != inode, "tracing to start")
    (collector,) = children(tracer.pid)
    os.kill(collector if victim == "collector" else tracer.pid, signal.SIGKILL)
    tracer.wait(PATIENCE)
    if victim == "collector":
        assert (session.read_bytes(), sorted(os.listdir(tmp_path))) == (earlier, ["s", "s.partial"])
        return
    assert (tmp_path / ".s.ptrace-tui-earlier").read_bytes() == earlier
    wait_until(lambda: main(["-i", str(small), "-w", str(session)]) == 0, "the collector to end")
    assert os.listdir(tmp_path) == ["s"]


def test_a_command_that_cannot_run_changes_no_file(small, tmp_path):
    (script := tmp_path / "script").write_text("#!/no/such/shell\n")
    script.chmod(0o755)
    (tmp_path / "s").write_bytes(small.read_bytes())
    (tmp_path / "rows").write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for session, rows in (("s", "rows"), ("new", "new.txt")):
        done = run("--engine", "ptrace", "-w", session, "-o", rows, script, cwd=tmp_path)
        assert done.returncode == 127
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_trace_that_ends_well_leaves_only_its_own_files(small, tmp_path):
    (tmp_path / "s").write_bytes(small.read_bytes())
    (rows := tmp_path / "rows").write_text("earlier")
    rows.chmod(0o640)
    os.chown(rows, STRANGER, STRANGER)
    assert run("-w", "s", "-o", "rows", "false", cwd=tmp_path).returncode == 1
    assert sorted(os.listdir(tmp_path)) == ["rows", "s"]
    assert load_session(tmp_path / "s").header.command == ["false"]
    assert "execve(" in rows.read_text()
    assert (rows.stat().st_mode & 0o777, rows.stat().st_uid) == (0o640, STRANGER)


@pytest.mark.parametrize(
    "line",
    [
        "touch view; mount --bind rows view; ptrace_tui -i {} -o view",
        "ptrace_tui -i {} -o /dev/stdout 1<>rows",
        "exec >>rows; ptrace_tui -i {} -o rows",
    ],
)
def test_a_file_that_others_hold_is_written_in_place(small, tmp_path, line):
    (rows := tmp_path / "rows").write_text("earlier" * 100)
    with rows.open() as held:
        done = in_namespace(tmp_path, line.format(small))
        assert (done.returncode, done.stderr) == (0, "")
        assert held.read() == run("-i", small).stdout
    assert set(os.listdir(tmp_path)) <= {"rows", "view"}


def test_a_session_is_saved_from_a_terminal_too(small, tmp_path):
    with in_tmux(tmp_path, "-i", small, "-w", "copy") as tmux:
        wait_until(lambda: "status 0" in tmux.text() or "getppid" in tmux.text())
    assert load_session(tmp_path / "copy").totals.syscalls == 1


def test_a_file_that_is_being_recorded_is_refused(attach, spawn, small, tmp_path, capfd):
    target, rows = spawn("sleep", "1000"), tmp_path / "rows"
    first = attach("-o", rows, "-p", target.pid)
    (tmp_path / "link").symlink_to(first.session)
    inodes = first.session.stat().st_ino, rows.stat().st_ino
    second = run("-w", first.session, "touch", tmp_path / "ran")
    assert (second.returncode, "being recorded" in second.stderr) == (2, True)
    for flag, path in (("-w", tmp_path / "link"), ("-o", rows), ("-w", rows)):
        assert main(["-i", str(small), flag, str(path)]) == 2
        assert "being recorded" in capfd.readouterr().err
    with in_tmux(tmp_path, "-i", small) as tmux:
        tmux.wait_for("getppid")
        tmux.press("s")
        tmux.wait_for("save as")
        tmux.press("Enter")
        tmux.wait_for("being recorded")
    first.send_signal(signal.SIGINT)
    assert first.wait(PATIENCE) == 0
    assert (first.session.stat().st_ino, rows.stat().st_ino) == inodes
    assert not (tmp_path / "ran").exists()
    assert main(["-i", str(small), "-w", str(first.session)]) == 0


def test_a_redirected_stream_is_being_recorded_too(spawn, small, tmp_path):
    target, session = spawn("sleep", "1000"), tmp_path / "s"
    with session.open("wb") as file:
        spawn(*COMMAND, "-w", "-", "-p", target.pid, stdout=file)
    wait_until(lambda: session.stat().st_size)
    assert main(["-i", str(small), "-w", str(session)]) == 2


def test_of_two_tracers_that_start_together_one_runs(spawn, tmp_path):
    line = [*COMMAND, "-w", "s", "sh", "-c", "echo >>ran; read line; exit 0"]
    tracers = [spawn(*line, stdin=subprocess.PIPE) for _ in range(2)]
    ran = tmp_path / "ran"
    wait_until(
        lambda: any(one.poll() for one in tracers) or (ran.exists() and ran.stat().st_size > 1)
    )
    for tracer in tracers:
        tracer.stdin.close()
    assert sorted(tracer.wait(PATIENCE) for tracer in tracers) == [0, 2]
    assert ran.read_text() == "\n"


@pytest.fixture
def public(tmp_path):
    """A directory that anyone can write. Beside it is `closed`, which holds `secret`."""
    (tmp_path / "closed").mkdir()
    (tmp_path / "closed/secret").write_text("precious")
    (tmp_path / "public").mkdir()
    (tmp_path / "public").chmod(0o777)
    return tmp_path / "public"


def strangers_link(link, target):
    link.symlink_to(target)
    os.lchown(link, STRANGER, STRANGER)


def assert_closed_is_untouched(public):
    files = {path.name: path.read_bytes() for path in (public.parent / "closed").iterdir()}
    assert files == {"secret": b"precious"}


@pytest.mark.parametrize("flag", ["-w", "-o"])
@pytest.mark.parametrize(
    ("target", "name"),
    [("closed/new", "link"), ("closed/secret", "link"), ("closed", "link/new")],
)
def test_root_does_not_follow_a_strangers_link(public, small, flag, target, name):
    strangers_link(public / "link", public.parent / target)
    assert main(["-i", str(small), flag, str(public / name)]) == 2
    assert_closed_is_untouched(public)


@pytest.mark.parametrize("flag", ["-w", "-o"])
def test_links_that_are_no_trap_are_followed(public, small, flag):
    (theirs := public.parent / "theirs").mkdir()
    os.chown(theirs, STRANGER, STRANGER)
    strangers_link(public / "theirs", theirs)
    (public / "ours").symlink_to("theirs/../theirs/new")
    assert main(["-i", str(small), flag, str(public / "ours")]) == 0
    assert ((public / "ours").is_symlink(), os.listdir(theirs)) == (True, ["new"])


def test_a_file_left_for_root_to_fill_does_not_get_the_rows(public, small):
    (rows := public / "rows").touch()
    os.chown(rows, STRANGER, STRANGER)
    with rows.open() as held:
        assert main(["-i", str(small), "-o", str(rows)]) == 0
        assert held.read() == ""
    assert (rows.stat().st_uid, rows.stat().st_mode & 0o777) == (0, 0o600)


def test_a_directory_swapped_for_a_link_while_tracing_starts(public, spawn):
    """Opening the pipe comes after the check of -w, and holds the tracer up until we read."""
    (public / "out").mkdir()
    os.mkfifo(pipe := public.parent / "pipe")
    line = ["--engine", "ptrace", "-w", public / "out/secret", "-o", pipe, "true"]
    tracer = spawn(*COMMAND, *line)
    wait_until(lambda: children(tracer.pid), "the workload to be forked")
    (public / "out").rename(public / "moved")
    (public / "out").symlink_to(public.parent / "closed")
    assert "execve(" in pipe.read_text()
    assert tracer.wait(PATIENCE) == 0
    assert_closed_is_untouched(public)
    assert load_session(public / "moved/secret").header.command == ["true"]


@pytest.mark.parametrize("flag", ["-w", "-o"])
def test_a_link_that_comes_and_goes_is_never_followed(public, small, flag):
    strangers_link(public / "link", public.parent / "closed/secret")
    done = threading.Event()

    def swap():
        while not done.is_set():
            os.link(public / "link", public / "next", follow_symlinks=False)
            os.replace(public / "next", public / "out")
            (public / "out").unlink(missing_ok=True)

    (swapper := threading.Thread(target=swap)).start()
    try:
        for _ in range(10):
            assert main(["-i", str(small), flag, str(public / "out")]) in (0, 2)
    finally:
        done.set()
        swapper.join()
    assert_closed_is_untouched(public)
