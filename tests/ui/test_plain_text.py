"""A session with plain text from TLS libraries."""

import pytest

from ptrace_tui.analysis.tallies.totals import FileTally
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder
from tests.ui.driver import open_screen


def with_plain_text(path, **options):
    b = SessionBuilder(target="a long command " * 9, options={"tls": True, **options})
    socket = b.name(b"TCP:[127.0.0.1:5->127.0.0.1:443]")
    b.call("write", 4, 0, 31, result=31, file=socket, dur=500)
    text = [Field(1, Part.DATA, CUT, 0, b"GET")]
    b.row(Kind.TLS, -1, 0x70, 9, 9, 0, 1, number=2, result=9, dur=900)
    b.row(Kind.TLS, 4, 0x70, 9, 9, 1, 1, number=4, result=1, file=socket, fields=text, dur=900)
    return b.open(path)


@pytest.mark.parametrize(
    ("kept", "mark"), [(False, "TLS text, masked"), (True, "TLS text + secrets")]
)
async def test_the_status_line_says_so(tmp_path, kept, mark):
    async with open_screen(with_plain_text(tmp_path / "s", keep_secrets=kept), (80, 24)) as ui:
        assert mark in ui.text().splitlines()[0]


async def test_rows_and_details(tmp_path):
    async with open_screen(with_plain_text(tmp_path / "s"), (200, 40)) as ui:
        assert "SSL_write(fd: ?, buf: ?, count: 9)" in ui.text()
        assert 'fd: ~4<TCP:[127.0.0.1:5->127.0.0.1:443]>, buf: "GET"..., count: 9' in ui.text()
        await ui.press("end", "enter")
        await ui.until("Descriptor 4")
        assert "guessed true" in ui.text()


def test_a_socket_has_the_time_and_the_bytes_of_its_syscalls_alone(tmp_path):
    session, tally = with_plain_text(tmp_path / "s"), FileTally()
    tally.add(session, session.columns)
    assert [tuple(row)[-4:] for row in tally.rows()] == [(0, 500, 0, 31)]
