"""Draining more CPUs than the other tests have. The guest boots with two of its four."""

import os
from pathlib import Path

import pytest

from tests.support.crowds import check_a_backlog_on_every_cpu


@pytest.fixture
def four_cpus():
    switches = [Path(f"/sys/devices/system/cpu/cpu{number}/online") for number in (2, 3)]
    for switch in switches:
        switch.write_text("1")
    os.sched_setaffinity(0, range(4))
    yield
    for switch in switches:
        switch.write_text("0")


def test_four_cpus_are_drained_side_by_side_in_order(four_cpus, spawn, build, attach):
    assert len(os.sched_getaffinity(0)) == 4
    lost, in_lanes = check_a_backlog_on_every_cpu(spawn, build, attach, 36_000, "-m", "4M")
    assert lost
    assert in_lanes > 2
