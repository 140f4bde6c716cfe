"""The overview: what it says, where each line leads, and the way back."""

import errno

import pytest

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.format.kinds import Kind
from ptrace_tui.resources import DEMO_SESSION
from ptrace_tui.store.opening import open_session
from ptrace_tui.tui.summary.problems import findings_so_far
from tests.support.builder import SessionBuilder
from tests.support.long_sessions import CHUNK_ROWS, short_sections, varied
from tests.support.traffic import Traffic, http_reply, http_request
from tests.ui.driver import open_screen
from tests.ui.scenes import MS, moves, opens, server

SIZES = (80, 24), (160, 45), (200, 50)


def said(ui):
    return [ui.workspace.overview.text_of(entry) for entry in ui.workspace.overview.entries]


async def overview_of(session):
    async with open_screen(session, at_home=True) as ui:
        return said(ui)


async def test_the_demo_shows_each_answer_and_its_source():
    async with open_screen(open_session(str(DEMO_SESSION)), (200, 50), at_home=True) as ui:
        lines = said(ui)
        rules = [line.split()[1] for line in lines if line.startswith("problem")]
        assert rules == ["fatal-signal", "missing-library", "stalled-event-loop", "tiny-io"]
        for words in (
            "for update → no reply",
            "waits for the lock on /srv/demo/orders.db, held by shop/",
            "POST /checkout → 201",
            " computed in find_discount (shop.c:",
        ):
            assert any(words in line for line in lines)
        assert not ui.app.notices()
        await ui.until("fgetc(picture);")


@pytest.mark.parametrize("size", SIZES)
async def test_every_line_leads_to_its_evidence_and_escape_comes_back(size):
    session = open_session(str(DEMO_SESSION))
    async with open_screen(session, size, filter="name == close", at_home=True) as ui:
        overview, workspace = ui.workspace.overview, ui.workspace
        for index, entry in enumerate(overview.entries):
            before = ui.filter, ui.events.number, workspace.details_open
            await ui.press("enter")
            assert workspace.current is not overview
            if entry.filter:
                assert ui.filter == entry.filter and (ui.events.count() or entry.call)
            if entry.call:
                assert workspace.details.display and workspace.details.row == entry.call
            await ui.press("escape")
            assert (workspace.current, overview.selected_index) == (overview, index)
            assert (ui.filter, ui.events.number, workspace.details_open) == before
            await ui.press("down")
        assert ui.model.earlier_filters == [""]


async def test_escape_undoes_what_was_done_at_the_evidence_first():
    async with open_screen(open_session(str(DEMO_SESSION)), (80, 24), at_home=True) as ui:
        await ui.press("enter")
        evidence = ui.filter
        await ui.press("e", "enter", "escape")
        assert not ui.workspace.details_open and ui.filter.endswith("failed")
        await ui.press("escape")
        assert (ui.filter, ui.workspace.current) == (evidence, ui.events)
        await ui.press("escape", "escape")
        assert (ui.filter, ui.workspace.current) == ("", ui.workspace.overview)


async def test_the_selected_line_is_whole_and_can_be_searched_for():
    async with open_screen(open_session(str(DEMO_SESSION)), (80, 24), at_home=True) as ui:
        assert "/usr/lib, from main" not in " ".join(ui.text().replace("┃", "").split())
        await ui.type("/", *"LIBDISCOUNTS", "enter")
        assert "from main (shop.c:" in " ".join(ui.text().replace("┃", "").replace("│", "").split())


async def test_a_search_that_the_overview_lacks_goes_on_in_the_rows(tmp_path):
    async with open_screen(server().open(tmp_path / "s"), at_home=True) as ui:
        await ui.type("/", *"late.conf", "enter")
        await ui.until(lambda: ui.events.number == 71)
        assert ui.workspace.current is ui.events


async def test_idle_waits_are_not_among_the_slowest(tmp_path):
    made = Traffic()
    made.call("epoll_wait", dur=9000 * MS)
    made.call("futex", 0x10, 0, 0, dur=8000 * MS)
    made.call("futex", 0x20, 0, 2, dur=70 * MS)
    made.call("fsync", 3, dur=60 * MS)
    front = made.link(client=False)
    front.ask(http_request(b"/"))
    made.events[-1] = made.events[-1]._replace(dur_ns=7000 * MS)
    front.reply(http_reply())
    lines = await overview_of(made.open(tmp_path / "s"))
    assert lines[0].startswith("✓ No problem")
    slowest = [line.split("(")[0] for line in lines if line.startswith("slowest")]
    assert slowest[:2] == ["slowest 70.0 ms futex", "slowest 60.0 ms fsync"]


async def test_a_bad_exit_has_its_last_words_and_the_failures_that_matter(tmp_path):
    b = SessionBuilder()
    opens(b, b"/opt/app.conf", -errno.ENOENT)
    opens(b, b"/etc/app.conf", 3)
    opens(b, b"/var/db/app.db", -errno.EIO)
    b.call("ioctl", 1, result=-errno.ENOTTY)
    opens(b, b"/usr/share/locale/de/LC_MESSAGES/app.mo", -errno.ENOENT)
    for piece in (b"starting\n\x1b[31mapp: ", b"giving up\x1b[m", b"\n"):
        moves(b, "write", 2, b"/dev/pts/0", piece)
    b.row(Kind.EXIT, 3 << 8, 1)
    ended, words, failed, *rest = await overview_of(b.open(tmp_path / "s"))
    assert ended.startswith("ended main/100 exited with 3")
    assert words == "it said app: giving up"
    assert failed.startswith('failed EIO openat(CWD, "/var/db/app.db"')
    assert not [line for line in rest if line.startswith(("failed", "✓"))]


async def test_a_good_exit_is_calm(tmp_path):
    b = SessionBuilder()
    opens(b, b"/opt/app.conf", -errno.ENOENT)
    b.row(Kind.EXIT, 0, 1)
    calm, ended, *rest = await overview_of(b.open(tmp_path / "s"))
    assert (calm[0], ended[:28]) == ("✓", "ended main/100 exited with 0")
    assert not [line for line in rest if line.startswith("failed")]


async def test_a_session_that_stays_in_its_file_says_how_much_was_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr("ptrace_tui.tui.summary.review._MOST_READ_BACK", 500)
    with short_sections():
        path = varied(1).save(tmp_path / "s", rows_per_chunk=CHUNK_ROWS, digests=True)
        async with open_screen(open_session(str(path)), at_home=True) as ui:
            assert ui.model.session.resident.start
            await ui.type("/", *"looks at the latest", "enter")
            await ui.press("enter")
            assert (ui.workspace.pane_id, ui.model.session.resident.start) == ("findings", 0)


def test_a_finding_stays_when_its_rows_are_no_longer_the_latest(tmp_path, monkeypatch):
    b = server()
    opens(b, b"/usr/lib/libgone.so", -errno.ENOENT)
    for _ in range(50):
        b.call("getpid")
    session = b.open(tmp_path / "s")
    earlier = findings_so_far(Scope(session), [])
    monkeypatch.setattr("ptrace_tui.analysis.scope.MOST_RECENT", 40)
    assert findings_so_far(Scope(session, recent=True), []) == []
    assert findings_so_far(Scope(session, recent=True), earlier) == earlier != []
