"""Summaries and reports, on made-up sessions."""

import json
import re

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field
from ptrace_tui.format.probes import Probe
from ptrace_tui.syscalls.plan import Part
from tests.support.answers import answers
from tests.support.builder import SessionBuilder

MS = 10**6


def test_a_probe_and_a_syscall_of_one_name_have_a_line_each(replay, tmp_path):
    made = SessionBuilder()
    made.extra.append([Probe(1, "write", "libc:write", "libc.so.6+0x10", "{}")])
    made.call("write", 1)
    for _ in range(2):
        made.row(Kind.PROBE, number=1, flags=EventFlag.NO_RESULT)
    session = made.save(tmp_path / "s")
    lines = re.findall(r"^(write.*?) +(\d+) ", replay("-s", session=session).out, re.MULTILINE)
    assert lines == [("write", "1"), ("write (probe)", "2")]
    *found, _ = map(json.loads, replay("-s", "--format", "json", session=session).out.splitlines())
    assert [(one["calls"], one.get("probe")) for one in found] == [(1, None), (2, True)]
    assert replay("-s", "--format", "csv", session=session).out.endswith(",true\n")


def test_time_has_totals_by_program_and_the_largest_first(replay, tmp_path):
    made = SessionBuilder()
    for pid, comm, took in (201, b"as", 10), (202, b"cc1", 30), (203, b"ld", 40), (204, b"cc1", 20):
        made.row(Kind.FORK, pid, pid, 1, gap=0)
        made.row(Kind.EXIT, 0, 1, thread=made.thread(pid, pid, comm), gap=took * MS)
        made.call("wait4", dur=took * MS, gap=-took * MS)
    session = made.save(tmp_path / "s")
    text = replay("--report", "time", session=session).out
    assert re.findall(r" (\d+)  (\w+)$", text, re.MULTILINE) == [
        ("2", "cc1"), ("1", "ld"), ("1", "as"), ("1", "main")
    ]  # fmt: skip
    assert re.findall(r"  (\d{3}) \w+$", text, re.MULTILINE) == ["100", "203", "202", "204", "201"]
    found = replay("--report", "time", "--format", "json", session=session).out.splitlines()
    programs = [one for one in map(json.loads, found) if one["type"] == "program"]
    times = [(one["own_ns"] // MS, one["total_ns"] // MS) for one in programs]
    assert times == [(50, 50), (40, 40), (10, 10), (0, 100)]


def test_a_row_with_no_duration_takes_it_from_an_earlier_look(replay, tmp_path):
    """A call that seccomp refused has no duration either, and must not get one."""
    made = SessionBuilder()
    other = made.thread(100, 101, b"other")
    for thread in made.main, other:
        made.call("flock", 3, dur=-1, gap=0, thread=thread, flags=13)
    made.blocked, made.events = made.events, []
    made.call("flock", 3, dur=-1, gap=4000 * MS)
    made.call("flock", 3, dur=-1, result=-1)
    made.call("mount", dur=-1, result=-1, thread=other)
    *head, rows, blocked, end = made.chunks()
    (tmp_path / "s").write_bytes(b"".join([*head, blocked, rows, end]))
    found = replay("--filter", "dur > 1s", "--format", "json", session=tmp_path / "s").out
    row, _ = map(json.loads, found.splitlines())
    assert (row["ts_ns"], row["dur_ns"], row["dur_at_least_ns"]) == (0, None, 4000 * MS)


def test_interleaved_conversations_read_each_chunk_twice(tmp_path):
    """Once for the protocols, and once for the data."""
    made = SessionBuilder()
    links = [made.name(b"TCP:[10.0.0.1:80->10.0.0.2:%d]" % port) for port in range(20)]
    for turn, call in enumerate(["read", "write"] * 15):
        for link in links:
            data = Field(1, Part.DATA, 0, 0, b"%02d/%02d" % (link, turn))
            made.call(call, 3, 1, 5, result=5, file=link, fields=[data])
    session = made.open(tmp_path / "s", rows_per_chunk=20)
    replies = [exchange["reply"]["data"] for exchange in answers(session, "conversations")]
    assert replies == [f"{link:02}/{turn:02}" for link in links for turn in range(1, 30, 2)]
    assert session.events.cache_info().misses == 2 * len(session.file.chunks)
