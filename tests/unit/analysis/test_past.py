"""Answers are the same whether or not the oldest rows have been dropped."""

import os
import random

import pytest

from ptrace_tui.analysis.past import keep_past
from ptrace_tui.format.payload import Field
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.registry import answer_named
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from tests.support.answers import answers
from tests.support.builder import SessionBuilder


def busy_server(seed):
    made, rng = SessionBuilder(), random.Random(seed)
    threads = [made.main, made.thread(100, 101, b"worker"), made.thread(200, 200, b"other")]
    links = [made.name(b"TCP:[10.0.0.1:80->10.0.0.2:%d]" % port) for port in range(12)]
    for number in range(3000):
        thread = rng.choices(threads, [50, 50, 1])[0]
        timing = {"thread": thread, "dur": rng.randrange(900_000), "gap": rng.randrange(3_000_000)}
        if rng.random() < 0.2:
            path = Field(0, Part.STRING, 0, 0, b"/%d/name-%d" % (rng.randrange(3), number // 500))
            made.call(rng.choice(["stat", "open"]), 1, result=-2, fields=[path], **timing)
        else:
            data = Field(1, Part.DATA, 0, 0, b"%04d" % number)
            link = rng.choice(links)
            call = rng.choice(["read", "write"])
            made.call(call, 3, 1, 4, result=4, file=link, fields=[data], **timing)
    return made


@pytest.mark.parametrize("chosen", ["", "tid == 101"])
@pytest.mark.parametrize("report", ["requests", "endpoints", "lookups", "time"])
def test_dropping_rows_changes_no_answer(tmp_path, report, chosen):
    made = busy_server(1)
    whole = made.open(tmp_path / "whole", rows_per_chunk=50)
    session = Session(os.open(made.save(tmp_path / "live", rows_per_chunk=50), os.O_RDWR), "live")
    session.trimmer.limit = 60_000
    keep_past(session, answer_named(report).KEEPERS, parse_filter(chosen) if chosen else None)
    while session.refresh():
        pass
    assert session.columns.start > 2000
    expected, found = (answers(one, report, chosen or None) for one in (whole, session))
    for exchange in (*expected, *found):  # only the slowest of those are kept
        exchange.pop("meanwhile", None)
    assert expected and found == expected
