import threading

import pytest

from ptrace_tui.collector.lanes import side_by_side


def test_pieces_are_done_at_once_and_come_back_in_order():
    together, before = threading.Barrier(3, timeout=60), threading.active_count()

    def work(piece):
        together.wait()
        return piece * 2

    assert side_by_side(work, range(9), 3) == list(range(0, 18, 2))
    assert threading.active_count() <= before


def test_an_error_in_any_lane_is_raised():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda piece: 1 / piece, [1, 2, 0, 3], 2)


def test_without_threads_the_caller_does_it_all(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert side_by_side(str, range(3), 4) == ["0", "1", "2"]
