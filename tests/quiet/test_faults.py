"""The kernel's count of skipped faults is of all processes, and other tracers add to it."""

import pytest

from tests.support.faults import PAGES

pytestmark = pytest.mark.privileged


def test_none_is_said_to_be_lost(trace, build):
    assert trace("-F", "all", build("faults"), "kinds", PAGES).totals["lost_other"] == 0
