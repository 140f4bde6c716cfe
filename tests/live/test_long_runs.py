"""Answers outlive the rows that a long run drops."""

import json
import sys

import pytest

from tests.support.running import run

pytestmark = pytest.mark.privileged

# The one slow request is followed by a flood, and so is the one long wait.
SERVER = """
import os, select, socket
near, far = socket.socketpair()
os.access("/no/such/setting", os.R_OK)
socket.socket(socket.AF_UNIX).connect_ex("/no/such/server")
near.send(b"slow")
select.select([near], [], [], 0.3)
far.send(far.recv(9))
near.recv(9)
for _ in range(8000):
    near.send(b"quick")
    far.send(far.recv(9))
    near.recv(9)
"""


def report(tmp_path, name):
    asked = ["--findings"] if name == "findings" else ["--report", name]
    options = *asked, "--format", "json", "-o", tmp_path / "out", "--max-size", "1M"
    done = run(*options, "-m", "16M", sys.executable, "-ISc", SERVER)
    assert "the oldest rows are dropped" in done.stderr
    return [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]


def test_the_slowest_request_is_kept(tmp_path):
    exchanges = report(tmp_path, "requests")[:-1]
    assert any(e["request"]["data"] == "slow" and e["latency_ns"] >= 3e8 for e in exchanges)


def test_an_early_wait_is_still_no_work(tmp_path):
    assert report(tmp_path, "time")[0]["waiting_ns"] >= 3e8


def test_an_early_wait_is_kept(tmp_path):
    assert any(one.get("waited_ns", 0) >= 2e8 for one in report(tmp_path, "waits"))


def test_an_early_look_up_is_kept(tmp_path):
    assert "setting" in {one.get("name") for one in report(tmp_path, "lookups")}


def test_an_early_finding_is_kept(tmp_path):
    [finding] = report(tmp_path, "findings")[:-1]
    assert finding["rule"] == "failed-connect" and "/no/such/server" in finding["text"]
