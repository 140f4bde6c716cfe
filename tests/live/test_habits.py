"""The options that came from strace and perf trace, on our own command line."""

import sys

import pytest

from tests.support.running import run

CODE = """
import os, signal, time
signal.signal(signal.SIGUSR1, print); signal.signal(signal.SIGUSR2, print)
os.kill(os.getpid(), signal.SIGUSR1); os.kill(os.getpid(), signal.SIGUSR2)
os.write(os.open("/dev/null", os.O_WRONLY), b"x" * 300 + os.environb.get(b"ADDED", b""))
os.access("/early", 0); time.sleep(1.2); os.access("/late", 0); os.access("/", 0)
assert "PATH" not in os.environ
"""
PROGRAM = ["-E", "ADDED=end", "-E", "PATH", sys.executable, "-ISc", CODE]


@pytest.fixture(scope="module")
def whole(trace):
    traced = trace("-e", "write=3", *PROGRAM)
    assert traced.status == 0, traced.stderr
    return traced


def test_outcomes_signals_and_patterns_choose_rows(whole):
    def rows(*options):
        return run("-i", whole.session, "--no-tui", *options).stdout

    assert '"/late"' in rows("-e", "status=failed") and '"/"' not in rows("-e", "status=failed")
    assert "ENOENT" not in rows("-z") and 'filename: "/"' in rows("-z")
    assert rows("-e", "status=!failed,unfinished") == rows("-z")
    assert rows("-e", "status=unfinished", "--filter", "type == syscall").count("\n") == 1
    assert "SIGUSR1 code" in (text := rows("-e", "signal=usr1")) and "SIGUSR2 code" not in text
    assert "SIGUSR1 code" not in (text := rows("-e", "signal=!10")) and "SIGUSR2 code" in text
    assert rows("-e", "/^f?access") == rows("-e", "access,faccessat,faccessat2")
    assert "python" not in rows("--no-comm", "-e", "kill", "--filter", "type == syscall")


def test_a_dump_has_all_the_bytes(whole):
    text = run("-i", whole.session, "--no-tui", "-e", "write=3").stdout
    assert "| 00120  78 78 78 78 78 78 78 78  78 78 78 78 65 6e 64     xxxxxxxxxxxxend  |" in text
    assert text.count(" | 00000 ") == 1


@pytest.mark.privileged
def test_a_delay_leaves_out_the_start_and_stacks_have_a_depth(trace):
    traced = trace("--delay", "1000", "--call-graph", "dwarf", "--max-stack", "2", *PROGRAM)
    files = [row["file"] for row in traced.calls()]
    assert "/late" in files and "/early" not in files
    assert {len(row["stack"]) for row in traced.calls() if row["file"] == "/late"} == {2}
    assert "--delay 1000" in run("-i", traced.session, "-s").stdout
