import json
import re
import shutil

import pytest

from ptrace_tui import api
from tests.support.running import ROOT


@pytest.mark.parametrize("where", ["", "failed", "hosts"])
def test_it_gives_what_the_command_line_prints(saved, replay, where):
    def printed(*args):
        lines = replay("--format", "json", "--filter", where, *args).out.splitlines()
        return list(map(json.loads, lines))

    with api.open_session(saved) as session:
        rows = list(session.rows(where))
        assert [*rows, session.totals] == printed()
        assert [*session.summary(where), session.totals] == printed("--errno-summary")
        assert session.count(where) == len(rows)
        assert session.table(where)["ts_ns"].to_pylist() == [row["ts_ns"] for row in rows]
        assert session.header["host"] == "web-1"


def test_mistakes(saved):
    with pytest.raises(api.Error, match="not a ptrace-tui session"):
        api.open_session(__file__)
    with api.open_session(saved) as session, pytest.raises(api.FilterError, match="openat"):
        session.rows("name == opnat")
    with pytest.raises(ValueError, match="closed"):
        session.rows()


def test_the_examples_in_the_manual(saved, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(saved, "run.ptui")
    manual = (ROOT / "docs/api.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "/notes ENOENT" in capsys.readouterr().out
    assert all(f"`{name}" in manual for name in api.__all__)
