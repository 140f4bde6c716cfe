"""Sessions come from strangers: no value in a row may stop an output."""

import json
import random

import pytest

from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.report.formats import FORMATS
from tests.support.builder import SessionBuilder

SIGNED = [0, 1, -1, -2, -512, -4095, 2**31, 2**62, 2**63 - 1, -(2**63)]
UNSIGNED = [0, 1, 2, 2**32, 2**63, 2**64 - 1]


@pytest.fixture(scope="module")
def extreme(tmp_path_factory):
    builder, pick = SessionBuilder(wall_ns=2**63 - 1, host="\ud800\x1b"), random.Random(5).choice
    builder.threads.append(Thread(2, -(2**63), 2**63 - 1, 2**64 - 1, b"\0" * 300))
    builder.name(b"\xff\0TCP:[:99999->:0]")
    for _ in range(600):
        builder.events.append(
            RawEvent(
                pick([Kind.SYSCALL, Kind.SYSCALL, *Kind]),
                pick(SIGNED),
                pick(SIGNED),
                thread=pick(UNSIGNED),
                abi=pick([0, 1, 2]),
                number=pick([0, 1, 42, 59, 257, -1, 2**31 - 1]),
                flags=pick([0, 0, 1, 255]),
                tag=pick([0, 1, 2**32 - 1]),
                file=pick(UNSIGNED),
                result=pick(SIGNED),
                args=tuple(pick(UNSIGNED) for _ in range(6)),
            )
        )
    builder.blocked = builder.events[:50]
    builder.events = [
        e._replace(args=(7,) * 6) if e.kind == Kind.LOST else e for e in builder.events
    ]
    return builder.save(tmp_path_factory.mktemp("extreme") / "s.ptui", rows_per_chunk=1)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_takes_extreme_values(replay, extreme, tmp_path, name):
    where = "port == 1 or stack == 1 or errno > 3 or data contains x or dur != 1"
    options = "-T", "--format", name, "-o", tmp_path / name
    replay(*options, "-S", "--summary-mode", "thread", "--filter", where, session=extreme)
    assert (tmp_path / name).stat().st_size > (1000 if name == "folded" else 2000)
    if name == "json":
        assert all(json.loads(line)["type"] for line in (tmp_path / name).read_text().splitlines())
    if FORMATS[name].has_summary:
        replay(*options, "--errno-summary", session=extreme)
