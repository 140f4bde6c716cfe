"""Each family of calls, made raw by a program that knows what should be shown."""

import pytest

from tests.support.decoding import FAMILIES, WIDTHS, mismatches, trace_families

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module", params=["bpf", "ptrace"])
def lines(request, build, trace):
    return trace_families(build, trace, request.param)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("family", FAMILIES)
def test_calls_read_as_the_program_expects(lines, family, width):
    pairs = lines[f"{family}-{width}"]
    assert len(pairs) >= 15
    if wrong := mismatches(pairs):
        pytest.fail(wrong, pytrace=False)
