"""What the report makes of requests: their order, their endings, groups and filters."""

import os
import struct

import pytest

from ptrace_tui.analysis.past import keep_past
from ptrace_tui.analysis.requests.ahead import ReadingAhead
from ptrace_tui.analysis.requests.listing import past_requests
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.requests.ledger import ledger_of
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.wire.talk import MOST_PENDING
from tests.support.answers import answer_text, answers, evidence
from tests.support.running import run
from tests.support.traffic import MS, PG_READY, Traffic, http_reply, http_request, pg, resp


def outcomes(found):
    return [(one["ended"], (one["waited_ns"] or one["complete_ns"]) // MS) for one in found]


@pytest.mark.parametrize("asked", [http_request(b"/"), b"anything"])
@pytest.mark.parametrize("client", [True, False])
def test_the_unanswered_come_first_with_how_they_ended(tmp_path, asked, client):
    made = Traffic()
    waiting, slow = made.link(client=client), made.link(client=client)
    waiting.ask(asked)
    slow.ask(asked)
    slow.reply(http_reply(), gap=9000 * MS)
    for ending, ms in (("close", 100), ("eof", 300), ("ECONNRESET", 200)):
        link = made.link(client=client)
        link.ask(asked)
        link.end(ending, gap=ms * MS)
        link.end("close", gap=MS)
    found = made.requests(tmp_path)
    expected = [
        ("waiting", 9603),
        ("closed", 300 if client else 301),
        ("reset", 200),
        ("closed", 100),
    ]
    assert outcomes(found) == [*expected, ("complete", 9000)]
    assert [one["unanswered"] for one in found] == [True] * 4 + [False]
    assert [row.call.name for row in evidence(made.session, found[2])][-1] == "read"
    assert answer_text(made.session, "requests").startswith("Unanswered: 4 of 5 requests\n")


def test_a_request_ends_with_its_process(tmp_path):
    made = Traffic()
    made.link().ask(http_request(b"/"))
    made.row(Kind.EXIT, 0, 1, gap=70 * MS)
    made.call("getpid", gap=500 * MS, thread=made.thread(200, 200, b"other"))
    assert outcomes(made.requests(tmp_path)) == [("closed", 70)]


def test_what_expects_no_reply_is_no_request(tmp_path):
    made = Traffic()
    for name in (b"pipe:[1]", b"/dev/pts/0", b"UNIX:[5->6]", b"UDP:[1.1.1.1:1->2.2.2.2:8125]"):
        made.link(name=name, seen_to_open=False).ask(b"a line\n")
    made.link().ask(*[b"a stream"] * 20)
    (wake_up := made.link(name=b"pipe:[2]", seen_to_open=False)).ask(b"*")
    wake_up.reply(b"*")
    for client in (True, False):
        link = made.link(client=client)
        link.ask(b"query")
        link.reply(b"rows")
        link.ask(b"quit")
        link.end("close")
    made.idle(5000 * MS)
    assert [one["request"]["data"] for one in made.requests(tmp_path)] == ["query"] * 2


def test_a_child_may_answer_what_its_parent_read(tmp_path):
    made = Traffic()
    link = made.link(client=False)
    link.ask(http_request(b"/"))
    link.end("close")
    link.reply(http_reply(), gap=80 * MS, thread=made.thread(200, 200, b"child"))
    (one,) = made.requests(tmp_path)
    assert outcomes([one]) == [("complete", 80)] and len(evidence(made.session, one)) == 3


def test_ports_that_are_used_again_are_another_connection(tmp_path):
    made = Traffic()
    for path in (b"/dropped", b"/served"):
        link = made.link(name=b"TCP:[10.0.0.1:5->10.0.0.2:80]")
        link.ask(http_request(path))
    link.reply(http_reply())
    assert made.summaries(tmp_path) == ["GET /dropped → no reply, closed", "GET /served → 200"]


def test_a_reply_may_be_read_before_the_write_of_its_request_returns(tmp_path):
    made = Traffic()
    link = made.link()
    link.reply(http_reply(), gap=2 * MS, thread=made.thread(100, 101, b"reader"))
    link.ask(http_request(b"/"), dur=2 * MS, gap=-MS)
    assert outcomes(made.requests(tmp_path)) == [("complete", 1)]


@pytest.mark.parametrize("asked", [http_request(b"/"), b"anything"])
def test_nothing_is_paired_or_called_unanswered_across_a_loss(tmp_path, asked):
    made = Traffic()
    replied, silent, later = made.link(), made.link(), made.link()
    replied.ask(asked)
    silent.ask(asked)
    made.idle(100 * MS)
    made.lose(made.now - MS)
    replied.reply(http_reply(), gap=100 * MS)
    later.ask(asked)
    later.reply(http_reply(), gap=MS)
    found = made.requests(tmp_path)
    assert outcomes(found) == [("complete", 1), ("unknown", 201), ("unknown", 200)]
    assert not any(one["unanswered"] or one["reply"] for one in found[1:])
    assert "rows were lost meanwhile" in answer_text(made.session, "requests")


def test_a_reply_by_a_call_that_was_left_out_is_not_missed(tmp_path):
    made = Traffic(restrictions=["-e %net"])
    made.link(client=False).ask(http_request(b"/"))
    (one,) = made.requests(tmp_path)
    assert (one["unanswered"], one["doubt"]) == (False, "calls were left out of the recording")


def test_buffers_after_a_cut_one_are_found_by_their_lengths(tmp_path):
    made = Traffic()
    link = made.link(client=False)
    link.ask(http_request(b"/a") + http_request(b"/b"))
    buffers = http_reply(200, bytes(999))[:-999], bytes(999), http_reply(404)
    lengths = b"".join(struct.pack("QQ", 1, len(one)) for one in buffers)
    fields = [Field(1, Part.VECTOR, 0, 0, lengths)]
    fields += [Field(1, Part.DATA, CUT * (n == 1), n, one[:64]) for n, one in enumerate(buffers)]
    made.call("writev", link.fd, result=sum(map(len, buffers)), file=link.file, fields=fields)
    assert made.summaries(tmp_path) == ["GET /a → 200", "GET /b → 404"]


def test_a_connection_holds_only_so_many_requests(tmp_path):
    made = Traffic()
    link = made.link()
    link.ask(*[resp(b"PING") * 250] * 100)
    link.reply(b"+PONG\r\n")
    (group,) = made.requests(tmp_path, report="endpoints")
    assert group["count"] == 25_000 and group["p50_ns"] is None
    assert len(list(ledger_of(made.session).pending())) <= MOST_PENDING


@pytest.fixture
def shop(tmp_path):
    made = Traffic()
    front, cache = made.link(client=False), made.link()
    for number in range(100):
        front.ask(http_request(b"/cart/%d" % number))
        cache.ask(resp(b"GET", b"%d" % number) + resp(b"INCR", b"hits"))
        cache.reply(b"$-1\r\n-ERR full\r\n", gap=(number + 1) * MS - 2000)
        front.reply(http_reply(503 if number == 7 else 200))
    made.requests(tmp_path)
    return made.session


def test_groups(shop):
    groups = {group["group"]: group for group in answers(shop, "endpoints")}
    assert {name: (g["count"], g["errors"], g["role"]) for name, g in groups.items()} == {
        "GET /cart/*": (100, 1, "server"),
        "GET": (100, 0, "client"),
        "INCR": (100, 100, "client"),
    }
    carts = groups["GET /cart/*"]
    assert [carts["p50_ns"], carts["p99_ns"]] == pytest.approx([50 * MS, 99 * MS], rel=0.02)
    for group in groups.values():
        assert answers(shop, "endpoints", group["filter"]) == [group]


def test_a_server_has_the_requests_that_it_made_meanwhile(shop):
    made = answers(shop, "requests")[0]["meanwhile"]
    assert [one["summary"] for one in made["slowest"]] == ["GET 99 → nil", "INCR hits → ERR full"]
    assert (made["count"], made["shared"]) == (2, False)


@pytest.mark.parametrize(
    ("text", "requests", "rows"),
    [
        ("status >= 500", 1, 2),
        ("status == ERR", 100, 200),
        ("summary ~ 'GET 5 *'", 1, 2),
        ("protocol == redis and error == false and request > 98.5ms", 2, 4),
        ("role == server and not status == 200 and data contains HTTP", 1, 2),
        ("complete_ns > 99.5ms or latency_ns < 1.5ms", 6, 8),
        ("unanswered == true or ended != complete and type == tls", 0, 0),
    ],
)
def test_a_filter_chooses_requests_and_their_rows(shop, text, requests, rows):
    assert len(answers(shop, "requests", text)) == requests
    assert parse_filter(text).mask(shop, shop.columns).sum() == rows


def test_filters_and_why_from_the_command_line(shop):
    lines = run("-i", shop.file.label, "--filter", "status == 503").stdout.splitlines()
    assert len(lines) == 2 and "GET /cart/7 " in lines[0]
    why = run("-i", shop.file.label, "--filter", "status == 503", "--report", "why").stdout
    assert "The critical path of GET /cart/7 of main/100" in why


def test_rows_that_go_before_they_are_read_are_told_of(tmp_path):
    made = Traffic()
    link = made.link()
    for _ in range(9000):
        link.ask(resp(b"PING"))
        link.reply(b"+PONG\r\n")
    session = Session(os.open(made.save(tmp_path / "live"), os.O_RDWR), "live")
    session.trimmer.limit = 1_000_000
    while session.refresh():
        pass
    (group,) = answers(session, "endpoints")
    skipped = ledger_of(session).skipped
    assert skipped and abs(group["count"] + skipped / 2 - 9000) <= 1
    assert "dropped before their requests" in answer_text(session, "requests", remarks=True)


def test_reading_ahead_keeps_what_the_screen_has_no_time_for(tmp_path):
    made = Traffic()
    link = made.link()
    for number in range(9000):
        link.ask(resp(b"ECHO", b"%d" % number))
        link.reply(b"+OK\r\n", gap=MS if number == 5 else 1000)
    session = Session(os.open(made.save(tmp_path / "live", rows_per_chunk=100), os.O_RDWR), "live")
    session.trimmer.limit = 1_000_000
    keep_past(session, [past_requests])
    ahead = ReadingAhead(session)
    while not session.trimmer.crowded():
        session.refresh(0)
    ahead.step()
    assert 0 == session.columns.start < ledger_of(session).scanned < session.columns.stop
    while session.refresh():
        pass
    slowest = answers(session, "requests")[0]
    assert session.columns.start > 1000 and slowest["summary"] == "ECHO 5 → OK"
    assert slowest["request"]["data"].endswith("5\r\n")
    assert answers(session, "endpoints")[0]["count"] == 9000


def test_rows_that_there_is_no_time_for_spoil_only_their_own_connections(tmp_path):
    made = Traffic()
    stuck, busy = made.link(), made.link()
    stuck.ask(resp(b"BLPOP", b"queue", b"0"))
    for _ in range(9000):
        busy.ask(resp(b"PING"))
        busy.reply(b"+PONG\r\n")
    session = Session(os.open(made.save(tmp_path / "live", rows_per_chunk=100), os.O_RDWR), "live")
    session.trimmer.limit, ledger = 1_000_000, ledger_of(session)
    session.trimmer.before_dropping = lambda stop: (
        ledger.advance(session, stop, most=5),
        taken.append(ledger.take_before(session, stop)),
    )
    taken = []
    while session.refresh():
        pass
    assert ledger.skipped > 1000 and not any(table.unanswered.any() for table in taken)
    assert answers(session, "requests")[0]["summary"] == "BLPOP queue 0 → no reply, still waiting"


@pytest.mark.parametrize("asked", [http_request(b"/"), b"anything"])
def test_a_server_keeps_a_client_waiting_that_has_only_stopped_sending(tmp_path, asked):
    made = Traffic()
    link = made.link(client=False)
    link.ask(asked)
    link.end("eof")
    link.end("close", gap=1500 * MS)
    assert outcomes(made.requests(tmp_path)) == [("closed", 1500)]


def test_a_request_waits_as_long_as_the_child_that_was_forked_for_it(tmp_path):
    made = Traffic()
    link, child = made.link(client=False), made.thread(200, 200, b"child")
    link.ask(http_request(b"/"))
    made.row(Kind.FORK, 200, 200, 1)
    link.end("close")
    made.row(Kind.EXIT, 0, 1, gap=1500 * MS, thread=child)
    made.idle(900 * MS)
    assert outcomes(made.requests(tmp_path)) == [("closed", 1500)]


def test_a_reply_may_end_with_a_shutdown(tmp_path):
    made = Traffic()
    link = made.link(client=False)
    link.ask(http_request(b"/"))
    link.reply(b"HTTP/1.0 200 OK\r\n\r\nall")
    made.call("shutdown", link.fd, 1, file=link.file)
    link.end("eof")
    link.end("close")
    assert made.summaries(tmp_path) == ["GET / → 200"]


def test_a_stalled_upload_is_slow(tmp_path):
    made = Traffic()
    upload, other = made.link(), made.link()
    upload.ask(http_request(b"/up", bytes(9))[:-5], bytes(5), gap=1000 * MS)
    other.ask(http_request(b"/other"))
    upload.reply(http_reply(), gap=MS)
    other.reply(http_reply(), gap=200 * MS)
    first, _ = made.requests(tmp_path)
    assert (first["sending_ns"] // MS, first["complete_ns"] // MS) == (1000, 1)
    assert "the request itself took 1.00 s" in answer_text(made.session, "requests")


def test_a_reply_that_stalls_after_a_cut_is_not_complete(tmp_path):
    made, rows = Traffic(limit=256), pg(b"T") + pg(b"D", bytes(90)) * 200
    locked, whole, chunked = made.link(), made.link(), made.link()
    for link, replied in ((locked, rows[:16384]), (whole, rows + PG_READY)):
        link.ask(pg(b"Q", b"select\0"))
        link.reply(replied)
    chunked.ask(http_request(b"/"))
    chunks = b"64\r\n%s\r\n" % bytes(100) * 9
    chunked.reply(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)
    made.idle(3000 * MS)
    assert outcomes(made.requests(tmp_path)) == [
        ("waiting", 3000),
        ("complete", 0),
        ("unknown", 3000),
    ]


def test_a_socket_that_an_earlier_release_named_without_its_port(tmp_path):
    made = Traffic()
    link = made.link()
    link.ask(http_request(b"/"))
    closed = made.name(b"TCP:[10.0.0.1:0->10.0.0.2:80]")
    made.names[link.file - 1].inode = made.names[closed - 1].inode = 77
    link.file = closed
    link.end("ECONNRESET", gap=300 * MS)
    made.idle(900 * MS)
    assert outcomes(made.requests(tmp_path)) == [("reset", 300)]
