"""ptrace-tui --strace, beside strace itself."""

import re
import signal
import subprocess
import sys

import pytest

from ptrace_tui.api import open_session
from tests.support.running import ENVIRONMENT, run, wait_until
from tests.support.strace_lines import OURS, STRACE, compare, log_of, masked, programs

pytestmark = pytest.mark.privileged

SCRIPT = ["sh", "-c", "echo a >f; cat f missing; exit 3"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("as_strace")
    with programs(work) as commands:
        yield work, commands


def both(tmp_path, *words):
    """What strace and we write to standard error, with the status."""
    options = {"cwd": tmp_path, "env": ENVIRONMENT, "capture_output": True, "text": True}
    (tmp_path / "f").touch()
    return [subprocess.run([*tracer, *words], **options) for tracer in (STRACE, OURS)]


@pytest.mark.parametrize("name", ["ls", "git", "curl", "python", "make"])
def test_the_lines_are_straces(work, name):
    """Two runs differ by themselves, as when curl goes round its loop once more."""
    tries = (compare(["-f"], work[1][name], work[0]) for _ in range(3))
    assert any((last := found)[0] >= 0.98 for found in tries), last


def test_the_comparison_notices_a_difference():
    assert masked("7 close(3) = 0\n7 kill(7, 0x7f00aa00) = 0") == masked(
        "9  close(3)  = 0\n9  kill(9, 0x7f11bb11) = 0"
    )
    assert masked("7 close(3) = 0") != masked("7 close(4) = 0")


@pytest.mark.parametrize(
    "options",
    [
        "-e trace=%file,write,dup2 -y -a 60",
        "-e /^dup -e trace=file,network -xx -s 3 -X raw -n -qq -e signal=none",
        "-e write -e write=1 -qq -e signal=none",
        "-Z -e !%memory,arch_prctl -X verbose",
        "-z -P f --quiet=all",
        "-e trace-fds=10" if "trace-fds" in subprocess.getoutput(f"{STRACE[0]} -h") else "-e none",
        "-e raw=close,dup2 -e close,dup2,%%stat -e verbose=none",
        "-e close -e inject=close:retval=7:when=3 -e signal=!CHLD",
    ],
)
def test_options_have_straces_meanings_to_the_column(tmp_path, options):
    words = options.split()
    theirs, ours = both(tmp_path, *words, "-o", "/dev/stdout", *SCRIPT)

    def lines(done):
        varies = r"0x[0-9a-f]{12}|si_[us]time=\d+( /\*.*?\*/)?|si_pid=\d+|:\[\d+"
        text = re.sub(varies, "", done.stdout)
        return sorted(text.splitlines())

    assert (lines(ours), ours.returncode) == (lines(theirs), theirs.returncode)
    assert ours.stderr.count("\n") == 1  # cat's


def test_children_have_prefixes_on_standard_error_and_calls_are_split(tmp_path):
    words = "-f", "-e", "wait4,execve", "-e", "signal=none", "sh", "-c", "/bin/sleep 2; :"
    theirs, ours = (re.sub(r" *(0x)?\d[0-9a-f]+", "N", d.stderr) for d in both(tmp_path, *words))
    for text in (theirs, ours):
        assert re.search(r'\[pidN\] execve\("/bin/sleep"', text)
        assert "strace: ProcessN attached" in text
        assert "[pidN] wait4(-1,  <unfinished ...>\n" in text
        assert "[pidN] +++ exited with 0 +++\n<... wait4 resumed>[{WIFEXITED(s)" in text
        assert text.endswith("\n+++ exited with 0 +++\n")


def test_times_have_straces_forms(tmp_path):
    for options in ("-t", "-tt -T -r", "-ttt", "-r --syscall-times=ns", "--timestamps=unix,ms"):
        runs = both(tmp_path, *options.split(), "-e", "close", "true")
        assert len({re.sub(r"\d", "0", done.stderr) for done in runs}) == 1, options


def test_a_summary_has_straces_table(tmp_path):
    theirs, ours = both(
        tmp_path, "-qfc", "-S", "name", "-U", "calls,errors", "-e", "%file", *SCRIPT
    )
    assert ours.stderr == theirs.stderr
    theirs, ours = (d.stderr.splitlines() for d in both(tmp_path, "-Cw", "-e", "close", "true"))
    assert [len(line) for line in ours] == [len(line) for line in theirs]


def test_it_dies_as_its_command_does(tmp_path):
    theirs, ours = both(tmp_path, "-e", "none", "sh", "-c", "kill -USR1 $$")
    assert ours.returncode == theirs.returncode == -signal.SIGUSR1
    assert re.sub(r"\d+", "", ours.stderr) == re.sub(r"\d+", "", theirs.stderr)


def test_output_goes_to_a_command_is_appended_or_is_a_file_for_each_task(tmp_path):
    done = run("--strace", "-o", "|grep -c ld.so.cache", "true", cwd=tmp_path)
    assert (done.stdout, list(tmp_path.iterdir())) == ("1\n", [])
    for _ in range(2):
        run("--strace", "-A", "-o", "log", "-E", "A=b", "-v", "-e", "execve", "true", cwd=tmp_path)
    assert (tmp_path / "log").read_text().count('"A=b"') == 2
    run("--strace", "-ff", "-tt", "-o", "each", *SCRIPT, cwd=tmp_path)
    merged = subprocess.run(["strace-log-merge", "each"], cwd=tmp_path, capture_output=True)
    files = list(tmp_path.glob("each.*"))
    assert (len(files), merged.returncode) == (2, 0)
    assert merged.stdout.count(b"\n") == sum(file.read_text().count("\n") for file in files)


def test_readers_of_logs_accept_the_output(work):
    log_of(OURS, ["-f", "-ttt", "-T", "-y", "-k", "-e", "%process,openat"], ["make"], work[0])
    with open_session(f"{work[0]}.log") as session:
        assert session.totals["skipped_lines"] == 0
        assert session.count("name == execve and stack.module ~ '*libc*'") >= 4
    log_of(OURS, ["-f", "-ttt"], ["make"], work[0])
    reader = [sys.executable, "-m", "strace_process_tree", f"{work[0]}.log"]
    tree = subprocess.run(reader, capture_output=True, text=True, check=True).stdout
    # The reader drops cc1 if cc's vfork returns before make's does.
    assert re.search(r"^\d+ make .*\n  \W+\d+ cc -c main.c.*\n  \W{6}\d+ (/usr/lib|as )", tree)


def test_an_attach_shows_the_call_that_a_process_is_stuck_in(tmp_path, spawn):
    cat, said = spawn("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL), tmp_path / "said"
    with open(said, "w") as stream:
        tracer = spawn(*OURS, "-p", str(cat.pid), stderr=stream, env=ENVIRONMENT)
    wait_until(lambda: said.read_text().endswith("read(0, "))
    cat.stdin.write(b"x")
    cat.stdin.flush()
    wait_until(lambda: said.read_text().endswith("= 1\nread(0, "))
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    assert re.sub(r" +=|\d{3,}", "", said.read_text()).splitlines() == [
        *("strace: Process  attached", 'read(0, "x", ) 1', 'write(1, "x", 1) 1'),
        *("read(0,  <detached ...>", "strace: Process  detached"),
    ]
