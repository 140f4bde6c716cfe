"""The ptrace engine under Yama, which Debian's kernels have."""

from pathlib import Path

import pytest

from tests.support.rootless import run_as_nobody

SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


@pytest.fixture(autouse=True)
def restricted():
    before = SCOPE.read_text()
    SCOPE.write_text("1")
    yield
    SCOPE.write_text(before)


@pytest.mark.thorough
def test_a_command_and_its_children_are_traced():
    done = run_as_nobody("-e", "write", "sh", "-c", "ls; exit 3")
    assert done.returncode == 3, done.stderr
    assert 'buf: "sample-directory\\n"' in done.stderr


def test_a_refused_attach_is_explained(spawn):
    sleeper = spawn("sleep", "6000", user="nobody", group="nogroup", extra_groups=[], cwd="/")
    done = run_as_nobody("--engine", "ptrace", "-p", sleeper.pid)
    assert done.returncode == 1
    assert "sysctl kernel.yama.ptrace_scope=0" in done.stderr
