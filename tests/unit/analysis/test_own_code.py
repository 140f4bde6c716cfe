"""The places that causes and findings name, where real programs cannot be made to hold still."""

import pytest

from tests.support.answers import answers, evidence
from tests.support.stack_builder import native, script
from tests.support.stint_builder import StintBuilder

LIBZ = "/usr/lib/libz.so.1"


@pytest.fixture
def b():
    builder = StintBuilder()
    builder.code = {
        "run_a": script("run", "/srv/a.py:1"),
        "run_b": script("run", "/srv/b.py:2"),
        "dumps": script("dumps", "/usr/lib/python3.11/json/__init__.py:3"),
        **{name: native(name, LIBZ) for name in ("deflate", "match", "inflate", "crc")},
    }
    return builder


@pytest.fixture
def causes(b, tmp_path):
    def explain(end):
        b.exited(b.main, end)
        session = b.open(tmp_path / "s")
        return {one["text"]: len(evidence(session, one)) for one in answers(session, "why")}

    return explain


@pytest.mark.parametrize(
    ("stacks", "ending"),
    [
        (["run_a;deflate;match", "run_a;deflate;match", "run_a"], ", mostly in match (libz.so.1)"),
        (["run_a;deflate;match", "run_a;deflate;crc", "run_a"], ", mostly in deflate (libz.so.1)"),
        (["run_a;deflate", "run_a;inflate", "run_a;crc"], ", mostly in libz.so.1"),
        (["run_a;dumps", "run_a;dumps", "run_a"], ", mostly in dumps (json/__init__.py)"),
        (["run_a;dumps", "run_a;crc", "run_a"], ""),
    ],
)
def test_where_the_time_really_went(b, causes, stacks, ending):
    b.turn(b.main, 60)
    for turn, stack in enumerate(stacks):
        b.sampled(b.main, 20 * turn, 20 * turn + 20, stack)
    assert causes(60) == {f"main computed in run (a.py:1){ending}": 30}


def test_functions_of_one_name_stay_apart(b, causes):
    b.turn(b.main, 60)
    for turn, stack in enumerate(["run_a", "run_b", "run_a"]):
        b.sampled(b.main, 20 * turn, 20 * turn + 20, stack)
    assert causes(60) == {"main computed in run (a.py:1)": 20, "main computed in run (b.py:2)": 10}


@pytest.mark.parametrize(("woken", "ending"), [(20, ", at work in run (a.py:1)"), (21, "")])
def test_only_a_preempted_thread_queues_at_work(b, causes, woken, ending):
    b.turn(b.main, 20, woken, 100)
    b.turn(b.main, 101)
    b.sampled(b.main, 0, 20, "run_a")
    assert f"main queued for a CPU{ending}" in causes(101)


def test_a_throttled_thread_is_placed_by_its_samples(b, tmp_path):
    b.turn(b.main, 20, 20, 300, throttled=280)
    b.turn(b.main, 301)
    b.sampled(b.main, 0, 20, "run_a;deflate")
    [finding] = answers(session := b.open(tmp_path / "s"), "findings")
    cause = answers(session, "why")[0]
    assert (cause["kind"], cause["symbol"], cause["frame"]["line"]) == ("throttled", None, 1)
    assert (finding["rule"], finding["frame"]["file"]) == ("throttled", "/srv/a.py")
    assert finding["text"].endswith(" of CPU, most of it in run (a.py:1)")


def test_a_finding_with_several_places_says_so(b, tmp_path):
    file = b.name(b"/srv/private")
    for at, stack in enumerate(["run_a", "run_b", "run_b;dumps"]):
        b.called(b.main, "openat", at, at + 1, result=-13, file=file, stack=stack)
    [finding] = answers(b.open(tmp_path / "s"), "findings")
    assert finding["text"].endswith("EACCES, 3 times, most of all from run (b.py:2)")
