"""Vectors, names and late reads work on this kernel. The 32-bit builds are left to tests/live."""

from tests.support.decoding import mismatches, trace_families


def test_calls_read_as_the_programs_expect(build, trace):
    lines = trace_families(build, trace, "bpf", widths=["native"])
    assert all(len(pairs) >= 15 for pairs in lines.values())
    assert "".join(map(mismatches, lines.values())) == ""
