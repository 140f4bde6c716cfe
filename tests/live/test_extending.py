"""The recipes of docs/contributing.md, applied to a copy of the source and run."""

import json
import re

import pytest

from tests.support.copies import copy_source, replace_once
from tests.support.running import ROOT, run
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged
MOST_FILES = {"A kind of row": 4, "A column": 4, "An answer": 3, "A finding": 2}
SCRIPT = "echo 700 >/proc/self/oom_score_adj; sync /dev/null 2>/dev/null; exit 0"


def edits_of(title):
    """Each file's lines: a new file has only `+`, and the others one stretch to find."""
    page = (ROOT / "docs" / "contributing.md").read_text()
    recipe = re.search(rf"(?s)\n### {title}\n.*?```diff\n(.*?)```", page)[1]
    for path, body in re.findall(r"(?m)^--- (.*)\n((?:(?!--- ).*\n)+)", recipe):
        lines = body.splitlines(keepends=True)
        old, new = ("".join(one[1:] for one in lines if one[0] != mark) for mark in "+-")
        yield path if path.startswith("bpf/") else f"app/ptrace_tui/{path}", old, new


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs the copy, in whose directory `session` has been recorded."""
    directory = tmp_path_factory.mktemp("extended")
    environment = copy_source(directory)
    for title in MOST_FILES:
        for path, old, new in edits_of(title):
            if old:
                replace_once(directory / path, old, new)
            else:
                (directory / path).write_text(new)

    def run_copy(*args):
        done = run(*args, env=environment, cwd=directory)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    run_copy("--engine", "bpf", "-w", "session", "sh", "-c", SCRIPT)
    run_copy.directory, run_copy.environment = directory, environment
    return run_copy


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("title", MOST_FILES)
def test_a_recipe_touches_few_files(title):
    assert 0 < len({path for path, _, _ in edits_of(title)}) <= MOST_FILES[title]


def test_the_kind_is_recorded_printed_filtered_and_exported(extended):
    chosen = "-i", "session", "--filter", "type == oom and score > 600"
    assert extended(*chosen).endswith("--- oom score: 700 ---\n")
    row, _ = objects(extended(*chosen, "--format", "json"))
    assert (row["type"], row["comm"], row["score"]) == ("oom", "sh", 700)
    assert "score: 700" in extended(*chosen, "--format", "csv")


def test_the_column_is_recorded_printed_filtered_and_exported(extended):
    rows = objects(extended("-i", "session", "--filter", "faults > 0", "--format", "json"))
    faults = [row["faults"] for row in rows if row["type"] == "syscall" and row["comm"] == "sh"]
    assert faults[0] < max(faults)
    assert "faults" in extended("-i", "session", "--format", "csv").splitlines()[0]


def test_an_older_session_opens_without_them(extended):
    old = ROOT / "tests" / "sessions" / "423961a" / "bpf.ptui"
    assert extended("-i", old, "--format", "json") == run("-i", old, "--format", "json").stdout


def test_the_answer_is_text_and_json(extended):
    text = extended("-i", "session", "--report", "syncs")
    assert re.fullmatch(r"file +calls\n/dev/null +1\n", text)
    found = objects(extended("-i", "session", "--report", "syncs", "--format", "json"))
    assert found[0] == {"type": "sync", "file": "/dev/null", "calls": 1}


def test_the_finding_is_reported(extended):
    assert "could not sync /dev/null" in extended("-i", "session", "--findings")


def test_all_four_are_on_the_screen(extended):
    before = f"PYTHONPATH={extended.environment['PYTHONPATH']}"
    with in_tmux(
        extended.directory, "-i", "session", "--filter", "oom or fsync", before=before
    ) as tmux:
        tmux.wait_for("--- oom score: 700 ---")
        tmux.wait_for("could not sync /dev/null")
        tmux.press("Tab", "G", "Enter")
        tmux.wait_for("faults")
        tmux.press("4")
        tmux.wait_for("▸Syncs")
