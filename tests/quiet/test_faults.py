"""The kernel's count of skipped faults is of all processes, and other tracers add to it."""

import pytest

from tests.support.faults import PAGES

pytestmark = pytest.mark.privileged


def test_none_is_said_to_be_lost(trace, build):
    """Even a quiet machine has a rare skip. A count that is wrong would be so in every trace."""
    traces = (trace("-F", "all", build("faults"), "kinds", PAGES) for _ in range(3))
    assert 0 in (traced.totals["lost_other"] for traced in traces)
