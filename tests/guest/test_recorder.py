"""The flight recorder's own program passes this kernel's verifier, and has names sent again."""

import pytest

from ptrace_tui.api import open_session
from ptrace_tui.format.catches import RENEWAL_NS
from tests.support.running import run

pytestmark = pytest.mark.thorough


def test_a_catch_names_a_file_that_was_first_named_long_before(tmp_path):
    log, catch = tmp_path / "log", tmp_path / "catch"
    script = f"exec >{log}; echo early; sleep {3 * RENEWAL_NS // 10**9 + 3}; echo late"
    options = "-e", "write", "--keep", "0.1s", "--trigger", "data contains late", "-w", catch
    assert run(*options, "sh", "-c", script).returncode == 0
    with open_session(catch) as session:
        (row,) = session.rows("name == write")
    assert (row["file"], row["trigger"]) == (str(log), True)
