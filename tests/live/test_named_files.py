"""Bytes count on each side of a call, and filters match every file that it names."""

import json

import pytest

from ptrace_tui.analysis.tallies.totals import FileTally
from tests.support.running import load_session, run

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module", params=["bpf", "ptrace"])
def traced(request, trace, build):
    traced = trace("--engine", request.param, build("movers"))
    assert traced.status == 0, traced.stderr
    traced.directory = traced.session.parent
    return traced


def replay(traced, *options):
    done = run("-i", traced.session, "--format", "json", *options, cwd=traced.directory)
    return list(map(json.loads, done.stdout.splitlines()))[:-1]


def test_bytes_count_on_each_side(traced):
    session, tally = load_session(traced.session), FileTally()
    tally.add(session, session.columns)
    moved = {stats.file.decode(): (stats.read, stats.written) for stats in tally.rows()}
    expected = {"page": (1230, 1000), "copy": (0, 200), "sink": (0, 35), "fifo": (39, 39)}
    assert {name: moved[f"{traced.directory}/{name}"] for name in expected} == expected
    sockets = [sizes for name, sizes in moved.items() if name.startswith("UNIX:")]
    assert [sum(way) for way in zip(*sockets, strict=True)] == [3 + 1000 + 63] * 2


def test_conversations_have_every_transfer(traced):
    exchanges = replay(traced, "--report", "conversations")
    [served] = [one for one in exchanges if one["file"].endswith(",door]")]
    assert (served["request"]["data"], served["reply"]["bytes"]) == ("GET", 1000)
    turns = [one[side] for one in exchanges for side in ("request", "reply") if one[side]]
    for direction in ("sent", "received"):
        sizes = [turn["bytes"] for turn in turns if turn["direction"] == direction]
        assert sorted(sizes) == [3, 39, 63, 1000]
    [fifo] = [one for one in exchanges if one["file"].endswith("/fifo")]
    assert fifo["fd"] == traced.calls("splice")[0]["args"]["fd_out"]


@pytest.mark.parametrize(
    ("path", "calls"),
    [
        ("copy", {"copy_file_range", "rename"}),
        ("page", {"write", "copy_file_range", "splice", "sendfile", "poll"}),
        ("sink", {"splice", "poll"}),
        ("door", {"bind", "listen", "connect", "accept", "read", "sendfile"}),
        ("root/etc/hosts", {"rename", "openat2"}),
        ("moved", {"rename"}),
        ("link", {"symlink"}),
    ],
)
def test_a_path_matches_every_call_that_names_it(traced, path, calls):
    """Which of a call's forms libc uses depends on the machine."""
    forms = {"renameat": "rename", "renameat2": "rename", "ppoll": "poll", "symlinkat": "symlink"}
    found = {forms.get(row["name"], row["name"]) for row in replay(traced, "-P", path)}
    assert found == calls | ({"openat"} if path != "door" and "/" not in path else set())


def test_a_look_up_inside_a_root_names_nothing_outside_it(traced):
    inside = [f"{traced.directory}/root/etc/{name}" for name in ("hosts", "passwd")]
    assert [row["file"] for row in traced.calls("openat2")] == inside
    lookups = {one["name"]: one for one in replay(traced, "--report", "lookups")}
    assert [lookups[name]["tried"][0]["path"] for name in ("hosts", "passwd")] == inside


def test_an_empty_path_is_not_the_directory(traced):
    assert traced.calls("access", "faccessat")[-1]["file"] is None
