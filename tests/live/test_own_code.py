"""Each answer names the line where its cause was planted, in Python and in C."""

import re

import pytest

from tests.support.answers import answer_text, answers, evidence, load
from tests.support.delays import TRACER, alone
from tests.support.running import ROOT

pytestmark = pytest.mark.privileged

PLANTED = ROOT / "tests/workloads/planted.py"
IN_PYTHON = [
    ("deadlock", "deadlock", "deadlock"),
    ("fatal-signal", "crash", "crash"),
    ("missing-library", "plugin", "plugin"),
    ("permission-denied", "trespass", "trespass"),
    ("failed-connect", "knock", "knock"),
    ("fd-leak", "leak", "leak"),
    ("stalled-event-loop", "stall", "serve"),
    ("contended-lock", "contend", "take_turns"),
    ("busy-loop", "spin", "spin"),
    ("tiny-io", "dribble", "dribble"),
]


def line_of(remark):
    lines = PLANTED.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"  # {remark}"))


def record(directory, arguments):
    directory.chmod(0o755)
    alone(f"{TRACER} -m 64M -w session {arguments}", directory)
    return load(directory / "session")


def naming(objects, remark, function):
    """The first of these that has the planted line in its members."""
    wanted = {"symbol": function, "file": str(PLANTED), "line": line_of(remark)}
    found = [one for one in objects if wanted.items() <= (one["frame"] or {}).items()]
    assert found, objects
    return found[0]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    names = "leaks dribble spin knock trespass plugin crash stall contend deadlock"
    return record(tmp_path_factory.mktemp("faulty"), f"-k --sched python3 {PLANTED} {names}")


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    arguments = f"--sched --sample python3 {PLANTED} nap squeeze count"
    return record(tmp_path_factory.mktemp("slow"), arguments)


@pytest.mark.parametrize(("rule", "remark", "function"), IN_PYTHON)
def test_a_finding_in_python(faulty, rule, remark, function):
    findings = [one for one in answers(faulty, "findings") if one["rule"] == rule]
    finding = naming(findings, remark, function)
    assert finding["symbol"] == function
    assert re.search(rf"{function} \(\S*planted.py:{line_of(remark)}\)", finding["text"])


def test_a_leak_is_one_finding_however_the_interpreter_made_its_calls(faulty):
    [leak] = (one for one in answers(faulty, "findings") if one["rule"] == "fd-leak")
    assert "60 descriptors" in leak["text"]


def test_a_wait_in_python(faulty):
    assert naming(answers(faulty, "waits"), "deadlock", "deadlock")["deadlock"]


@pytest.mark.parametrize(
    ("kind", "function", "text"),
    [
        ("sleep", "nap", r"in futex, from nap \(planted.py:\d+\)$"),
        ("cpu", "count", r"computed in count \(planted.py:\d+\)"),
        ("cpu", "squeeze", r"computed in squeeze \(planted.py:\d+\), mostly in \w+ \(libz"),
    ],
)
def test_a_cause_in_python(slow, kind, function, text):
    causes = [one for one in answers(slow, "why") if one["kind"] == kind]
    cause = naming(causes, function, function)
    assert cause["symbol"] == function and re.search(text, cause["text"])
    assert {row.thread.comm for row in evidence(slow, cause)} == {function.encode()}


def test_a_gap_in_python(slow):
    naming([one for one in answers(slow, "time") if one["type"] == "gap"], "count", "count")
    assert f"computed in count (planted.py:{line_of('count')})" in answer_text(slow, "time")


def test_page_faults_in_python(tmp_path):
    (tmp_path / "fill.py").write_text("def fill():\n    return b'x' * (1 << 20)\nfill()\n")
    session = record(tmp_path, "-k -F all --no-syscalls python3 -I -S fill.py")
    ours = [one for one in answers(session, "faults") if (one["frame"] or {}).get("line") == 2]
    assert sum(one["minor"] for one in ours if one["frame"]["symbol"] == "fill") >= 16
    assert "fill (fill.py:2)" in answer_text(session, "faults")


def test_findings_in_c(build, tmp_path):
    script = 'for fault in leak dribble spin knock trespass plugin; do "$0" $fault; done'
    session = record(tmp_path, f"-k sh -c '{script}; true' {build('answers_faults', '-w', '-g')}")
    findings = answers(session, "findings")
    assert {(one["rule"], one["frame"]["symbol"]) for one in findings} == {
        ("missing-library", "main"),
        ("permission-denied", "trespass"),
        ("failed-connect", "knock"),
        ("fd-leak", "load_settings"),
        ("fd-leak", "leak"),
        ("busy-loop", "spin"),
        ("tiny-io", "dribble"),
    }
    assert all(f"answers_faults.c:{one['frame']['line']})" in one["text"] for one in findings)


def test_the_write_behind_a_sigpipe(tmp_path):
    code = "import os, signal as s; s.signal(13, s.SIG_DFL); os.close((p := os.pipe())[0])"
    (tmp_path / "late.py").write_text(f"{code}\nos.write(p[1], b'x')\n")
    [finding] = answers(record(tmp_path, "-k -e write python3 late.py || true"), "findings")
    assert "killed by SIGPIPE, from <module> (late.py:2)" in finding["text"]
