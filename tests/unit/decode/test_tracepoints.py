"""A tracepoint's fields, from a description and a record that are made up."""

import struct

import pytest

from ptrace_tui.decode.rows import decode
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder
from tests.support.tracepoints import DESCRIPTION

RECORD = struct.pack(
    "<iHH8sQ3hHHH4BQ6s2x4s2I",
    *(-3, 64, 4, b"tag\0junk", 0xFFFF0000, -1, 0, 1, 1, 24, 8, 10, 0, 0, 1, 0xABC),
    *(b"opaque", b"/a\n", 5, 6),
)


@pytest.fixture
def decoded(tmp_path):
    def make(record, *strings):
        builder = SessionBuilder()
        fields = [Field(0, Part.STRUCT, 0, 0, record), *strings]
        builder.row(Kind.TRACEPOINT, number=7, fields=fields)
        session = builder.open(tmp_path / "session")
        session.calls.tracepoints = {7: Tracepoint(7, "made:up", DESCRIPTION)}
        return decode(session, session.row(0))

    return make


def test_every_shape_of_field(decoded):
    event = decoded(RECORD, Field(3, Part.STRING, CUT, 0, b"because"))
    assert event.text().partition("(")[2] == (
        r'level: -3, path: "/a\n", tag: "tag", why: "because"..., steps: [-1, 0, 1], '
        r'state: A,\x1b, counts: [5, 6], peer: 10.0.0.1, where: 0xabc, pair: "opaque")'
    )
    values = {name: value.json() for name, value in event.args}
    assert (values["state"], values["peer"], values["where"]) == (1, [10, 0, 0, 1], 0xABC)


def test_what_was_not_copied_is_unknown(decoded):
    event = decoded(RECORD[:28])
    values = {name: value.json() for name, value in event.args if value.json() is not None}
    assert values == {"level": -3, "tag": "tag", "steps": [-1, 0]}
    assert event.truncated(b"") == ["steps"]
    assert "path: ?, " in event.text()
    assert "why: ?, " in event.text()
