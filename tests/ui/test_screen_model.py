"""The screen's lists and text, against plain models of them."""

import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptrace_tui.query.selection import Selection
from ptrace_tui.report.layout import fit, width_of, wrap
from ptrace_tui.spans import plain
from ptrace_tui.tui.model import selection
from ptrace_tui.tui.model.lane import Lane
from tests.support.running import wait_until

SPANS = st.lists(st.tuples(st.just("plain"), st.text("ab 語", max_size=40)), max_size=6)


@pytest.mark.parametrize("share", [0, 0.00002, 0.5, 1])
def test_a_selection_is_the_list_of_its_matches(share):
    random = np.random.default_rng(1)
    session = SimpleNamespace(start=10)
    chosen, mask = Selection(session), random.random(400_000) < share
    cuts = [10, 11, 65_546, 65_547, 200_000, 200_000, 400_000]
    for start, stop in itertools.pairwise(cuts):
        chosen.append(start, mask[start:stop])
    for first in 10, 70_000, 400_000:
        session.start = first
        rows = np.flatnonzero(mask[first:]) + first
        assert len(chosen) == len(rows)
        assert chosen.rows(0, 10**9) == rows.tolist()
        assert chosen.rows(3, 9) == rows[3:9].tolist()
        for row in 0, 65_546, 131_081, 131_082, 399_999, 10**9:
            assert chosen.place_of(row) == rows.searchsorted(row)
        assert (chosen.mask(first, 400_000) == mask[first:]).all()


def test_the_slowest_are_kept_across_slices(monkeypatch):
    monkeypatch.setattr(selection, "SLOWEST_KEPT", 50)
    durations = np.random.default_rng(2).integers(-1, 300, 5000)
    slowest = selection.Slowest(0)
    for at in range(0, 5000, 500):
        slowest.add(np.arange(at, at + 500), durations[at : at + 500], at + 500)
    assert slowest.rows(0, 99) == np.argsort(-durations, kind="stable")[:50].tolist()


def test_a_new_job_cancels_the_one_that_is_running():
    finished, started, never = [], threading.Event(), threading.Event()

    def endless(check):
        started.set()
        while not never.wait(0.001):
            check()

    lane = Lane(finished.append)
    lane.submit(endless)
    started.wait()
    lane.submit(lambda check: 1 / 0)
    assert isinstance(wait_until(lambda: finished)[0], ZeroDivisionError)
    assert not lane.busy
    lane.close()


@given(SPANS, st.integers(10, 50))
def test_text_fits_and_wraps_without_loss(spans, width):
    assert width_of(fit(spans, width)) == width
    lines = wrap(spans, width, 2)
    assert all(width_of(line) <= width for line in lines)
    assert "".join(map(plain, lines)).replace(" ", "") == plain(spans).replace(" ", "")
