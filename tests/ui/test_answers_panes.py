"""Each answer's pane shows its answer, and Enter leads to the rows."""

import re

import pytest

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder
from tests.support.traffic import MS, TLS_HELLO, Traffic, http_reply, http_request, pg
from tests.ui.driver import open_screen


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    made = SessionBuilder()
    for directory in (b"/opt/[b", b"/usr/lib"):
        path = Field(1, Part.STRING, 0, 0, directory + b"/libgone.so")
        made.call("openat", -100, 1, result=-2, fields=[path])
    link = made.name(b"TCP:[127.0.0.1:40000->127.0.0.1:80]")
    for request, gap in ((b"GET /fast", 1000), (b"GET /[/slow]", 2 * 10**9)):
        for name, data, pause in (("write", request, 1000), ("read", b"200 OK", gap)):
            fields = [Field(1, Part.DATA, 0, 0, data)]
            made.call(name, 3, 1, len(data), result=len(data), file=link, fields=fields, gap=pause)
    made.call("flock", 4, 2, file=made.name(b"/run/app.lock"), dur=10**9)
    holder = {"holder": 7, "holder_comm": b"backup", "detail": "shared flock"}
    made.extra.append([Wait(Reason.LOCK, 4, pid=100, tid=100, began_ns=made.now - 10**9, **holder)])
    made.row(Kind.EXIT, 0, 1)
    return made.open(tmp_path_factory.mktemp("answers") / "session")


@pytest.mark.parametrize(
    ("title", "keys", "shown", "explained", "rows"),
    [
        ("findings", [], "main/100 never found libgone.so", "missing-library", [0, 1]),
        ("waits", [], "/run/app.lock, held by backup/7", "flock", [6]),
        ("lookups", [], "never found", "ENOENT  /opt/[b/libgone.so", [0, 1]),
        ("requests", [], '> "GET /[/slow]"', "last byte after 2.00 s", [4, 5]),
        ("gaps", [], "───", "made no call for 2.00 s", [4, 5]),
    ],
)
async def test_a_pane_answers_and_leads_to_its_rows(session, title, keys, shown, explained, rows):
    async with open_screen(session, size=(190, 50)) as ui:
        await ui.pane(title)
        await ui.press(*keys)
        assert shown in ui.text() and explained in ui.text()
        await ui.press("enter")
        assert ui.model.view.filter.mask(session, session.columns).nonzero()[0].tolist() == rows


async def test_panes_mark_a_lower_bound_and_tell_a_probe_from_its_syscall(tmp_path):
    made = SessionBuilder()
    made.extra.append([Probe(1, "flock", "libc:flock", "libc.so.6+0x10", "{}")])
    lock = made.name(b"/run/app.lock")
    made.call("flock", 4, 2, file=lock, dur=4 * 10**9, flags=EventFlag.BEFORE_ATTACH)
    made.row(Kind.PROBE, number=1, flags=EventFlag.NO_RESULT)
    session = made.open(tmp_path / "session")
    async with open_screen(session, size=(190, 50)) as ui:
        for title, line in {
            "files": r"app\.lock +1 +· +>4\.00s",
            "tree": r"running +2 +· .* >4\.00s +░",
            "calls": r"flock +1 +· +>4\.00s",
        }.items():
            await ui.pane(title)
            assert re.search(line, ui.text()), ui.text()
        assert "flock (probe)" in ui.text()
        await ui.press("down", "enter")
        assert ui.model.view.filter.mask(session, session.columns).tolist() == [False, True]


async def test_a_request_leads_to_its_why_and_an_endpoint_to_its_requests(tmp_path):
    made = Traffic()
    front, database = made.link(client=False), made.link()
    for path in (b"/quick", b"/[/b]"):
        front.ask(http_request(path))
        if path == b"/quick":
            front.reply(http_reply())
    database.ask(pg(b"Q", b"update stock set n = 1\0"))
    made.link().ask(TLS_HELLO)
    made.idle(7500 * MS)
    async with open_screen(made.open(tmp_path / "session"), size=(190, 50)) as ui:
        await ui.pane("requests")
        assert re.search(r">7.50s .* server +GET /\[/b] → no reply, still waiting", ui.text())
        assert "meanwhile its thread made 2 requests" in ui.text()
        assert "(the requests of 1 encrypted connection" in ui.text()
        await ui.press("down", "w")
        await ui.until("7.50 s of update stock set n = 1 of main/100")
        await ui.pane("endpoints")
        assert re.search(r"1 +· +1 +· .* postgres +client +update stock set n = \?", ui.text())
        await ui.press("down", "enter")
        await ui.pane("requests")
        assert "update stock" in ui.text() and "GET /quick" not in ui.text()
