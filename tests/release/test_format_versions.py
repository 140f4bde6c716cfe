"""A session of every format version opens whole. The files in tests/sessions never change."""

import json

from ptrace_tui.format.kinds import VERSION
from tests.support.running import ROOT, run

SESSIONS = ROOT / "tests" / "sessions"


def test_every_version_has_a_file():
    names = {path.name for path in SESSIONS.glob("*.ptui")}
    assert names == {f"version-{version}.ptui" for version in range(1, VERSION + 1)}


def test_version_1():
    done = run("-i", SESSIONS / "version-1.ptui", "--format", "json")
    *rows, totals = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, len(rows)) == (0, 44)
    assert totals == {"type": "totals", "syscalls": 39, "lost": 0, "lost_other": 0}
    assert "missing" not in done.stderr
    last = {row.get("name") or row["event"]: row for row in rows}

    assert last["execve"]["args"]["argv"] == ["./sample"]
    assert (last["openat"]["file"], last["openat"]["errno"]) == ("/srv/missing", "ENOENT")
    assert "main" in [frame["symbol"] for frame in last["openat"]["stack"]]
    assert (last["read"]["args"]["buf"], last["read"]["file"]) == ("x", "pipe:[235918]")
    assert (last["add"]["args"], last["add"]["ret"]) == ({"left": 2, "right": 3}, 5)
    assert (last["fork"]["child_pid"], last["exit"]["status"]) == (22, 5)
    assert (last["pause"]["pid"], last["pause"]["unfinished"]) == (22, True)


def test_version_2():
    def objects(*options):
        done = run("-i", SESSIONS / "version-2.ptui", "--format", "json", *options)
        assert (done.returncode, done.stderr) == (0, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    *rows, totals = objects()
    assert (totals["lost"], totals["lost_other"], "damage" in totals) == (0, 0, False)
    assert sum(row["type"] == "syscall" for row in rows) == totals["syscalls"] == 25
    assert sum(row["type"] == "sample" and bool(row["stack"]) for row in rows) == 20
    wakers = {row["woken_by"]["comm"]: row["waker"] for row in rows if row.get("woken_by")}
    assert (wakers["sleeper"], wakers["printf"]) == ("thread", "outside")
    found = {cause["symbol"]: cause["ns"] for cause in objects("--report", "why")[-2::-1]}
    assert (found["back_off"], found["tokenize"]) == (69_826_800, 30_540_644)
