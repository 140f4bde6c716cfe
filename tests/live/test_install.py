"""The product works installed, away from the checkout."""

import filecmp
import subprocess
import sys

import pytest

from tests.support.manual import assert_succeeds, commands, in_project
from tests.support.running import ENVIRONMENT, ROOT, count_calls, load_session
from tests.ui.tmux import in_tmux

pytestmark = [pytest.mark.privileged, pytest.mark.timeout(600)]


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_traces(origin, build, spawn, tmp_path):
    uv = sys.executable, "-m", "uv", "--quiet"
    package = f"git+file://{ROOT}"
    if origin == "wheel":
        call(*uv, "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*-py3-none-any.whl")
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    call(*uv, "pip", "install", "--python", tmp_path / "venv/bin/python", package)

    def installed(*args):
        return call(tmp_path / "venv/bin/ptrace-tui", *args, cwd=tmp_path, env=ENVIRONMENT)

    target = spawn(build("retry_open"), "no/notes", 100)
    line = " ".join(installed("-e", "openat", "-p", str(target.pid), "--max-events", "1").split())
    assert 'openat(dfd: CWD, filename: "no/notes", flags: WRONLY) = -1 ENOENT' in line

    installed("-w", "session", "--format", "json", "-o", "live", build("storm"), "20000")
    installed("-i", "session", "--format", "json", "-o", "replayed")
    assert filecmp.cmp(tmp_path / "live", tmp_path / "replayed", shallow=False)
    assert count_calls(load_session(tmp_path / "session"), "getppid") == 20_000
    assert list((tmp_path / "venv").glob("lib/*/site-packages/ptrace_tui/data/themes/*.toml"))

    run_examples = in_project(tmp_path / "project", build, [tmp_path / "venv/bin/ptrace-tui"])
    for command in commands([ROOT / "README.md"]):
        assert_succeeds(command, run_examples)
    with in_tmux(tmp_path, "--demo", program=[tmp_path / "venv/bin/ptrace-tui"]) as tmux:
        tmux.wait_for("4 problems")
        tmux.press("x")
        tmux.wait_for("fgetc(picture);")
