"""With -k, a signal that dumps core has a stack, and its finding names the line."""

import json

import pytest

from tests.support.pythons import python, python_frames
from tests.support.running import ROOT, run

pytestmark = pytest.mark.privileged

SOURCE = (ROOT / "tests/workloads/crashes.c").read_text().splitlines()
WAYS = {
    "store": "SIGSEGV at address 0x0",
    "in_libc": "SIGSEGV at address 0x0",
    "call_null": "SIGSEGV at address 0x0",
    "give_up": "SIGABRT, which it raised itself",
    "overflow": "SIGSEGV at address 0x",
    "hang": "SIGABRT from pid",
    "handled": "SIGSEGV at address 0x0",
}


def findings_of(traced):
    lines = run("-i", traced.session, "--findings", "--format", "json").stdout.splitlines()
    return [one for one in map(json.loads, lines) if one.get("rule") == "fatal-signal"]


@pytest.fixture(scope="module")
def crashed(build, trace):
    script = f'for way in {" ".join(WAYS)}; do "$0" $way; done'
    return trace("-k", "-e", "getppid", "sh", "-c", script, build("crashes", "-g", "-w"))


@pytest.mark.parametrize("way", WAYS)
def test_the_finding_names_the_line(crashed, way):
    (line,) = (n for n, text in enumerate(SOURCE, 1) if text.endswith(f"/* {way} */"))
    (finding,) = (one for one in findings_of(crashed) if one["text"].endswith(f" {way}"))
    assert f"was killed by {WAYS[way]}" in finding["text"]
    assert f", in {way} (crashes.c:{line})" in finding["text"]
    assert (finding["symbol"], finding["frame"]["line"]) == (way, line)


def test_only_such_signals_have_stacks(crashed):
    kinds = {(row["signal"], "stack" in row) for row in crashed.of_type("signal")}
    assert kinds == {("SIGSEGV", True), ("SIGABRT", True), ("SIGCHLD", False)}
    text = run("-i", crashed.session, "--filter", "stack.function == store").stdout
    assert "--- SIGSEGV" in text and "main (" in text


def test_the_callers_of_a_null_pointer_are_not_vouched_for(crashed):
    stacks = {
        tuple(frame["symbol"] for frame in row["stack"][:3]): row["stack_complete"]
        for row in crashed.of_type("signal")
        if row["signal"] == "SIGSEGV"
    }
    assert stacks[None, "call_null", "main"] is False
    assert stacks["store", "main", "__libc_start_call_main"] is True


@pytest.mark.parametrize("options", [[], ["-X", "faulthandler"]])
def test_a_crash_below_python(trace, tmp_path, options):
    script = tmp_path / "peek.py"
    script.write_text("import ctypes\ndef peek():\n    ctypes.string_at(8)\npeek()\n")
    command = "prlimit", "--core=0", python("distribution"), *options, script
    traced = trace("-k", "-e", "getppid", *command)
    assert ["peek", str(script), 3] in python_frames(traced.of_type("signal")[0]["stack"])
    (finding,) = findings_of(traced)
    assert "SIGSEGV at address 0x8, in peek (peek.py:3)" in finding["text"]
