"""What a terminal is told while the programs compile, and while output catches up."""

import os
import re
import subprocess
import time

import pytest

from ptrace_tui.system.streams import blocks
from tests.support.running import COMMAND, ENVIRONMENT, wait_until

pytestmark = pytest.mark.privileged


def on_a_terminal(spawn, *command, **options):
    """The process, and the terminal that is its standard error."""
    master, terminal = os.openpty()
    process = spawn(*command, stderr=terminal, env=ENVIRONMENT | {"TERM": "xterm"}, **options)
    os.close(terminal)
    return process, master


def all_of(master):
    with open(master, "rb"):
        return b"".join(blocks(master)).decode()


def test_a_compile_is_told_of_once_and_the_line_is_cleared_for_the_workload(spawn):
    script = 'mount -t tmpfs none /var/cache; "$@"; "$@"'
    workload = "sh", "-c", "echo ran >&2"
    command = "unshare", "-m", "sh", "-c", script, "-", *COMMAND, "-o", os.devnull, *workload
    first, second, rest = all_of(on_a_terminal(spawn, *command)[1]).split("ran\r\n")
    assert re.fullmatch(r"(\rptrace-tui: compiling .*?: \d+ s\x1b\[K)+\r\x1b\[K", first)
    assert second == rest == ""


def test_a_pipe_that_is_behind_when_the_workload_ends_is_explained(spawn, build, tmp_path):
    command = *COMMAND, "-o", "-", "sh", "-c", f"{build('storm')} 1000000; touch over"
    tracer, master = on_a_terminal(spawn, *command, stdout=subprocess.PIPE)
    wait_until((tmp_path / "over").exists, "the workload to end")
    os.set_blocking(master, False)
    told = b""
    while b"remaining rows" not in told:
        assert tracer.stdout.read(1 << 20), told
        told += b"".join(blocks(master))
        time.sleep(0.05)
    assert b"sh has exited; writing the remaining rows" in told
    assert tracer.stdout.read().endswith(b"+++ exit status: 0 +++\n")
    os.close(master)
