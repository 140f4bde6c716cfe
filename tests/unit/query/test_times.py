"""The unit of a bare number."""

import pytest

from ptrace_tui.query.filter import parse_filter
from ptrace_tui.query.times import has_an_end, with_units
from tests.support.builder import SessionBuilder


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("time > 1.2", "time > 1.2s"),
        ("TIME not in (1, '2', 3ms) or dur=.5", "TIME not in (1s, 2s, 3ms) or dur=.5ms"),
        ("queue_ns > 5000 request>2", "queue_ns > 5000ns request>2ms"),
        ('ret > 3 and args.time_ns == 4 and data contains "time > 1"', None),
    ],
)
def test_units_are_written_out(text, written):
    assert with_units(text, "s") == (written or text)


def test_a_field_that_is_named_for_nanoseconds_counts_them(tmp_path):
    builder = SessionBuilder()
    builder.call("read", dur=5000)
    session = builder.open(tmp_path / "s")
    texts = "dur_ns == 5000", "dur_ns == 5us", "dur == 0.005"
    assert all(parse_filter(text).mask(session, session.columns).all() for text in texts)


def test_whether_a_filter_sets_an_end():
    assert has_an_end("time >= 1s and time < 2s") and has_an_end("row in (1, 2)")
    assert not has_an_end("time > 1s and dur < 2s")
