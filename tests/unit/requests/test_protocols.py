"""Each protocol, on traffic that is made to order."""

import socket
import struct

import h2.config
import h2.connection
import h11
import pytest

from ptrace_tui.wire.queries import names_of
from tests.support.answers import answer_text
from tests.support.traffic import (
    MS,
    PG_READY,
    PG_SYNC,
    TLS_HELLO,
    Traffic,
    bulk,
    dns_pair,
    http_reply,
    http_request,
    pg,
    pg_error,
    pg_execute,
    pg_login,
    resp,
    tls_record,
)

either_side = pytest.mark.parametrize("client", [True, False])


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


@either_side
def test_http_has_the_time_to_its_first_and_its_last_byte(tmp_path, client):
    made = Traffic(limit=256)
    link = made.link(client=client)
    link.ask(http_request(b"/cart/17?full=1"))
    link.reply(http_reply(404, bytes(90_000))[:-80_000], gap=7 * MS)
    link.reply(*[bytes(40_000)] * 2, gap=750 * MS)
    (one,) = made.requests(tmp_path)
    assert (one["protocol"], one["summary"]) == ("http", "GET /cart/17?full=1 → 404")
    assert (one["latency_ns"], one["complete_ns"]) == (7 * MS, 1507 * MS)
    assert (one["group"], one["status"], one["error"]) == ("GET /cart/*", "404", True)
    assert one["role"] == ("client" if client else "server")
    assert not (one["unanswered"] or one["framing_lost"] or one["pairing_assumed"])


@pytest.mark.parametrize("split", [lambda data: [data], bytewise])
def test_http_is_framed_as_h11_writes_it(tmp_path, split):
    chunked, asked, replied = [("Transfer-Encoding", "chunked")], [], []
    client, server = h11.Connection(h11.CLIENT), h11.Connection(h11.SERVER)
    decoy = b"HTTP/1.1 500 X\r\n\r\nGET /decoy HTTP/1.1\r\n\r\n"
    cases = [("POST", 201, chunked), ("HEAD", 200, [("Content-Length", "9")]), ("GET", 304, [])]
    for method, status, headers in [*cases, ("GET", 200, chunked)]:
        events = [h11.Request(method=method, target="/", headers=[("Host", "a"), *chunked])]
        asked.append(b"".join(map(client.send, [*events, h11.Data(decoy), h11.EndOfMessage()])))
        server.receive_data(asked[-1])
        while server.next_event() is not h11.NEED_DATA and server.their_state is not h11.DONE:
            pass
        events = [h11.InformationalResponse(status_code=103, headers=[])]
        events.append(h11.Response(status_code=status, headers=headers))
        if headers == chunked:
            events += [h11.Data(decoy), h11.Data(b"x"), h11.EndOfMessage(headers=[("T", "1")])]
        else:
            events.append(h11.EndOfMessage())
        replied.append(b"".join(map(server.send, events)))
        client = h11.Connection(h11.CLIENT)
        server.start_next_cycle()
    made = Traffic()
    link = made.link()
    link.ask(*split(b"".join(asked)))
    link.reply(*split(b"".join(replied)))
    found = sorted(made.requests(tmp_path), key=lambda one: one["summary"])
    summaries = ["GET / → 200", "GET / → 304", "HEAD / → 200", "POST / → 201"]
    assert [one["summary"] for one in found] == summaries
    assert [one["request"]["bytes"] for one in found] == list(map(len, asked[::-1]))
    assert all(one["ended"] == "complete" for one in found)


def test_a_reply_may_end_with_its_connection(tmp_path):
    made = Traffic()
    for ending in ("eof", "ECONNRESET", None):
        link = made.link()
        link.ask(b"GET /%s HTTP/1.0\r\n\r\n" % str(ending).encode())
        link.reply(b"HTTP/1.0 200 OK\r\n\r\nsome", b"more", gap=MS)
        if ending:
            link.end(ending)
    assert made.summaries(tmp_path) == [
        "GET /eof → 200",
        "GET /ECONNRESET → 200, unfinished, reset",
        "GET /None → 200, unfinished, still waiting",
    ]


def test_a_head_that_is_cut_still_gives_its_status_and_its_last_byte(tmp_path):
    made, padding = Traffic(limit=64), b"X-Pad: %s\r\n" % bytes(200).replace(b"\0", b"x")
    link = made.link()
    for path in (b"/a", b"/b"):
        link.ask(http_request(path, headers=padding))
        link.reply(http_reply(200, bytes(9), padding)[:-5], bytes(5), gap=MS)
    link.ask(http_request(b"/" + b"c" * 100))
    link.reply(http_reply(200, bytes(9000), padding)[:900])
    stalled, *whole = sorted(made.requests(tmp_path), key=lambda one: -one["ts_ns"])
    assert [(one["summary"], one["complete_ns"], one["framing_lost"]) for one in whole] == [
        ("GET /b → 200", 2 * MS, True),
        ("GET /a → 200", 2 * MS, True),
    ]
    assert stalled["summary"].endswith("ccc... → 200, unfinished, still waiting")
    assert "record with --string-limit 4096" in answer_text(made.session, "requests", remarks=True)


def test_nothing_after_a_websocket_opens_is_a_request(tmp_path):
    made = Traffic()
    link = made.link()
    link.ask(http_request(b"/chat", headers=b"Upgrade: websocket\r\n"))
    link.reply(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\n\x81\x02hi")
    link.ask(b"\x81\x02ho")
    made.idle(900 * MS)
    assert made.summaries(tmp_path) == ["GET /chat → 101"]


class Http2Pair:
    def __init__(self, link):
        self.link = link
        self.client = h2.connection.H2Connection()
        self.server = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        self.client.initiate_connection()
        self.server.initiate_connection()

    def ask(self, stream, path, *headers, body=None):
        method = "GET" if body is None else "POST"
        own = [(":method", method), (":scheme", "http"), (":authority", "a"), (":path", path)]
        self.client.send_headers(stream, [*own, *headers], end_stream=body is None)
        if body is not None:
            self.client.send_data(stream, body, end_stream=True)

    def flush(self, sender, *, recorded=True, **timing):
        data = sender.data_to_send()
        (self.server if sender is self.client else self.client).receive_data(data)
        if recorded:
            (self.link.ask if sender is self.client else self.link.reply)(data, **timing)


@either_side
def test_http2_keeps_streams_apart(tmp_path, client):
    made = Traffic()
    pair = Http2Pair(made.link(client=client))
    pair.flush(pair.server)
    for stream, path in ((1, "/slow"), (3, "/quick"), (5, "/slow"), (7, "/dropped")):
        pair.ask(stream, path)
    pair.ask(9, "/shop.Cart/Add", ("content-type", "application/grpc"), body=bytes(5))
    pair.flush(pair.client)
    pair.server.send_headers(3, [(":status", "404")], end_stream=True)
    pair.server.send_headers(1, [(":status", "200")])
    pair.server.send_headers(9, [(":status", "200")])
    pair.server.send_headers(9, [("grpc-status", "5")], end_stream=True)
    pair.server.reset_stream(7)
    pair.flush(pair.server, gap=MS)
    pair.server.send_data(1, b"late", end_stream=True)
    pair.flush(pair.server, gap=900 * MS)
    found = made.requests(tmp_path)
    assert [(one["summary"], one["latency_ns"], one["complete_ns"]) for one in found] == [
        ("GET /slow → no reply, still waiting", None, None),
        ("GET /dropped → no reply, reset", None, None),
        ("GET /slow → 200", MS, 901 * MS),
        ("GET /quick → 404", MS, MS),
        ("POST /shop.Cart/Add → 200 grpc-status 5 (NOT_FOUND)", MS, MS),
    ]
    assert [one["error"] for one in found[2:]] == [False, True, True]
    assert found[-1]["status"] == "NOT_FOUND"


def test_http2_in_mid_stream_never_names_a_path_from_a_table_that_it_lacks(tmp_path):
    made = Traffic()
    pair = Http2Pair(made.link(seen_to_open=False))
    for number, path in enumerate(["/old", "/old", "/new", "/old", "/new"]):
        pair.ask(2 * number + 1, path)
        pair.flush(pair.client, recorded=number > 0)
        pair.server.send_headers(2 * number + 1, [(":status", "200")], end_stream=True)
        pair.flush(pair.server, recorded=number > 0)
    assert made.summaries(tmp_path) == ["GET (not recorded) → 200", "GET /new → 200"] * 2


def test_an_upgrade_to_http2_answers_the_request_that_asked_for_it(tmp_path):
    made = Traffic()
    link = made.link()
    link.ask(http_request(b"/up", headers=b"Upgrade: h2c\r\n"))
    settings, headers = b"\0\0\0\4\0\0\0\0\0", b"\0\0\1\1\5\0\0\0\1\x8d"
    link.reply(b"HTTP/1.1 101 Go\r\nUpgrade: h2c\r\n\r\n" + settings)
    link.reply(headers, gap=5 * MS)
    (one,) = made.requests(tmp_path)
    assert (one["protocol"], one["summary"]) == ("http2", "GET /up → 404")
    assert one["latency_ns"] >= 5 * MS


@either_side
@pytest.mark.parametrize("split", [lambda data: [data], bytewise])
def test_pipelined_redis_commands_stay_apart(tmp_path, client, split):
    pairs = [
        (resp(b"set", b"a", b"x" * 50), b"+OK\r\n", f"SET a {'x' * 40}... → OK"),
        (resp(b"INCR", b"a"), b"-ERR not an integer\r\n", "INCR a → ERR not an integer"),
        (resp(b"AUTH", b"hunter2"), b"+OK\r\n", "AUTH ... → OK"),
        (resp(b"GET", b"b"), b"$-1\r\n", "GET b → nil"),
        (resp(b"GET", b"c"), bulk(b"+OK\r\n"), "GET c → +OK\r\n"),
        (resp(b"EXEC"), b"*2\r\n*2\r\n:1\r\n$-1\r\n-ERR x\r\n", "EXEC → 2 items"),
        (resp(b"HGETALL", b"h"), b">2\r\n+a\r\n+b\r\n%1\r\n+k\r\n_\r\n", "HGETALL h → 1 item"),
        (b"PING\r\n", b"+PONG\r\n", "PING → PONG"),
    ]
    made = Traffic()
    link = made.link(client=client)
    link.ask(*split(b"".join(asked for asked, _, _ in pairs)))
    link.reply(*split(b"".join(replied for _, replied, _ in pairs)))
    found = {one["summary"]: one for one in made.requests(tmp_path)}
    assert found.keys() == {summary for _, _, summary in pairs}
    assert all(found[s]["request"]["data"] == asked.decode() for asked, _, s in pairs)
    assert [one["status"] for one in found.values() if one["error"]] == ["ERR"]


def test_messages_to_a_subscriber_are_no_replies(tmp_path):
    made = Traffic()
    link = made.link()
    link.ask(resp(b"SUBSCRIBE", b"a", b"b"), resp(b"SUBSCRIBE", b"c"))
    for channel in (b"a", b"b", b"c"):
        link.reply(b"*3\r\n" + bulk(b"subscribe") + bulk(channel) + b":1\r\n", gap=MS)
    link.ask(resp(b"PING"))
    link.reply(resp(b"message", b"a", b"news"), resp(b"pong", b""), gap=4 * MS)
    times = {one["summary"]: one["complete_ns"] // MS for one in made.requests(tmp_path)}
    assert times == {"SUBSCRIBE a b → OK": 1, "SUBSCRIBE c → OK": 3, "PING → 2 items": 8}


def test_commands_hidden_in_a_cut_are_counted_by_their_replies(tmp_path):
    made = Traffic(limit=256)
    link = made.link()
    for _ in range(3):
        link.ask(resp(b"SET", b"key", b"v" * 50) * 16)
        link.reply(b"+OK\r\n" * 16, gap=MS)
    found = made.requests(tmp_path)
    assert [one["complete_ns"] for one in found] == [MS] * 48
    assert {one["group"] for one in found} == {"SET", "(not recorded)"}


def test_an_inline_command_is_redis_only_if_its_reply_is(tmp_path):
    made = Traffic()
    for reply in (b"+PONG\r\n", b"PONG\r\n"):
        link = made.link()
        link.ask(b"PING\r\n")
        link.reply(reply)
    assert made.summaries(tmp_path) == ["PING → PONG", None]


@either_side
@pytest.mark.parametrize("split", [lambda data: [data], bytewise])
def test_postgres(tmp_path, client, split):
    made, bound = Traffic(), pg(b"1") + pg(b"2")
    link = made.link(client=client)
    for asked, replied in [
        (struct.pack("!II", 8, 80877103), b"N"),
        (pg_login(), pg(b"R", bytes(8))),
        (pg(b"p", b"secret\0"), pg(b"R", bytes(4)) + pg(b"S", b"a\0b\0") + PG_READY),
        (pg(b"Q", b"select\n 1;\0"), pg(b"T") + pg(b"D") + pg(b"C", b"SELECT 1\0") + PG_READY),
        (pg(b"Q", b"selec\0"), pg(b"A") + pg_error(b"42601", b"syntax error") + PG_READY),
        (pg(b"P", b"s1\0select $1\0\0\0") + PG_SYNC, pg(b"1") + PG_READY),
        (pg_execute(b"", b"s1") + PG_SYNC, pg(b"2") + pg(b"C", b"SELECT 2\0") + PG_READY),
        (
            b"".join(map(pg_execute, (b"one", b"two", b"three", b"four"))) + PG_SYNC,
            bound + pg(b"C", b"ONE\0") + bound + pg_error(b"22012", b"by zero") + PG_READY,
        ),
        (pg(b"P", b"\0late\0\0\0") + pg(b"D", b"S\0") + pg(b"H"), pg(b"1") + pg(b"t") + pg(b"n")),
        (pg_execute(b"") + PG_SYNC, pg(b"2") + pg(b"C", b"LATE\0") + PG_READY),
        (pg(b"Q", b"alter role a password 'x''y'\0"), pg(b"C", b"ALTER ROLE\0") + PG_READY),
    ]:
        link.ask(*split(asked))
        link.reply(*split(replied))
    link.ask(pg(b"X"))
    link.end("close", gap=900 * MS)
    assert sorted(made.summaries(tmp_path)) == [
        "(login) user=ann database=shop → OK",
        "PREPARE late → OK",
        "PREPARE select $1 → OK",
        "alter role a password '<masked>' → ALTER ROLE",
        "four → skipped",
        "late → LATE",
        "one → ONE",
        "selec → ERROR 42601 syntax error",
        "select $1 → SELECT 2",
        "select 1 → SELECT 1",
        "three → skipped",
        "two → ERROR 22012 by zero",
    ]


@pytest.mark.parametrize(
    ("query", "shape"),
    [
        (b"UPDATE t1 SET a = a - 1.5e3 WHERE b = 'it''s'", b"UPDATE t1 SET a = a - ? WHERE b = ?"),
        (b"select /* id 7 */ x from t where a in (1, -2,3)", b"select x from t where a in (?)"),
        (b"select f(1, 2) where a IN(1,2)", b"select f(?, ?) where a IN(?)"),
        (b"insert into t values (1,'a'), (2, E'\\'')", b"insert into t values (?)"),
        (b'select "col 1", $a$ it\'s $a$ where b = $2', b'select "col 1", ? where b = $2'),
    ],
)
def test_a_shape_has_no_values(query, shape):
    assert names_of(query, False)[1] == shape


def test_dns_pairs_by_peer_id_and_question(tmp_path):
    made = Traffic()
    link = made.link(client=False, seen_to_open=False, name=b"UDP:[10.0.0.2:5300]")
    ann, bob = (struct.pack("=HH4s8x", socket.AF_INET, port, bytes(4)) for port in (1, 2))
    (four, _), (six, six_reply) = dns_pair("a.test"), dns_pair("a.test", "AAAA")
    gone, gone_reply = dns_pair("gone.test", identity=2, code="NXDOMAIN")
    link.ask(four, six, gone, address=ann)
    link.ask(gone, address=bob, gap=MS)
    link.reply(six_reply, address=ann)
    link.reply(gone_reply, address=bob, gap=2 * MS)
    link.ask(four, address=ann, gap=1000 * MS)
    found = made.requests(tmp_path)
    assert [
        (one["summary"], (one["waited_ns"] or one["complete_ns"] or 0) // MS) for one in found
    ] == [
        ("A a.test → no reply, asked again", 1003),
        ("A gone.test → no reply, still waiting", 1003),
        ("A a.test → no reply, still waiting", 0),
        ("A gone.test → NXDOMAIN", 2),
        ("AAAA a.test → NOERROR, 0 answers", 1),
    ]


@pytest.mark.parametrize("split", [lambda data: [data], bytewise])
def test_dns_over_a_stream_may_answer_out_of_order(tmp_path, split):
    made = Traffic()
    link, pairs = made.link(), [dns_pair("a.test"), dns_pair(r"b\.\027.test", "MX", 2, "SERVFAIL")]
    link.ask(*split(b"".join(struct.pack("!H", len(one)) + one for one, _ in pairs)))
    link.reply(*split(b"".join(struct.pack("!H", len(one)) + one for _, one in pairs[::-1])))
    assert sorted(made.summaries(tmp_path)) == [
        "A a.test → NOERROR, 0 answers",
        r"MX b\.\027.test → SERVFAIL",
    ]


def shake_hands(link):
    link.ask(TLS_HELLO)
    link.reply(tls_record(22, 122) + tls_record(20, 1) + tls_record(23, 900), gap=80 * MS)
    link.ask(tls_record(20, 1) + tls_record(23, 69))


@either_side
def test_a_handshake_is_no_request_and_tickets_are_no_reply(tmp_path, client):
    made = Traffic(limit=256)
    for delay_ms in (1, 1000, None):
        link = made.link(client=client)
        shake_hands(link)
        link.ask(tls_record(23, 100))
        link.reply(tls_record(23, 250), tls_record(23, 250))
        if delay_ms:
            link.reply(tls_record(23, 700), gap=delay_ms * MS)
        link.ask(tls_record(23, 19), gap=1000 if delay_ms else 5000 * MS)
        link.end("close")
    slow, unsure = made.requests(tmp_path)
    assert (slow["protocol"], slow["latency_ns"], slow["complete_ns"] // MS) == (None, None, 1000)
    assert (unsure["ended"], unsure["reply"], unsure["waited_ns"] // MS) == ("unknown", None, 5000)
    text = answer_text(made.session, "requests", remarks=True)
    assert "3 encrypted connections cannot be named or counted; record with --tls" in text


def test_a_handshake_that_gets_no_answer_is_called_one(tmp_path):
    made = Traffic()
    made.link().ask(TLS_HELLO)
    assert made.summaries(tmp_path) == ["(TLS handshake) → no reply, still waiting"]


def test_plain_text_takes_the_place_of_its_socket(tmp_path):
    made = Traffic(options={"tls": True})
    outside = made.link()
    inside = type(outside)(made, outside.file, client=True)
    inside.stream = 77
    shake_hands(outside)
    for path in (b"/a", b"/b"):
        outside.ask(tls_record(23, 100))
        inside.ask(http_request(path))
        outside.reply(tls_record(23, 250))
    inside.reply(http_reply(204), gap=MS)
    outside.end("ECONNRESET")
    found = made.requests(tmp_path)
    assert [one["summary"] for one in found] == ["GET /b → no reply, reset", "GET /a → 204"]
    assert all(one["tls"] and one["file"].startswith("TCP") for one in found)
    assert "encrypted" not in answer_text(made.session, "requests", remarks=True)


def test_a_stream_that_was_opened_in_a_cut_is_timed_by_its_reply(tmp_path):
    made = Traffic(limit=256)
    pair = Http2Pair(made.link())
    pair.ask(1, "/upload", body=bytes(500))
    pair.ask(3, "/hidden")
    pair.flush(pair.client)
    pair.ask(5, "/hidden")
    pair.flush(pair.client, gap=MS)
    pair.server.send_headers(3, [(":status", "500")], end_stream=True)
    pair.flush(pair.server, gap=700 * MS)
    *unanswered, slow = made.requests(tmp_path)
    assert [one["group"] for one in unanswered] == ["POST /upload", "GET (not recorded)"]
    assert (slow["summary"], slow["complete_ns"]) == ("(not recorded) → 500", 701 * MS)


def test_a_write_with_no_socket_gets_that_of_the_send_after_it(tmp_path):
    made = Traffic(options={"tls": True})
    outside = made.link()
    inside = type(outside)(made, 0, client=True)
    inside.stream = 77
    outside.ask(TLS_HELLO)
    outside.reply(tls_record(22, 122))
    inside.ask(http_request(b"/dead"))
    outside.ask(tls_record(23, 69) + tls_record(23, 100))
    outside.end("close", gap=400 * MS)
    made.idle(900 * MS)
    (one,) = made.requests(tmp_path)
    assert (one["summary"], one["waited_ns"] // MS) == ("GET /dead → no reply, closed", 400)
    assert one["file"].startswith("TCP")


def test_encrypted_messages_may_be_as_short_as_those_of_http2(tmp_path):
    made = Traffic()
    link = made.link()
    shake_hands(link)
    for _ in range(3):
        link.ask(tls_record(23, 17 + 13))
        link.reply(tls_record(23, 17 + 9))
    made.idle(900 * MS)
    assert [one["ended"] for one in made.requests(tmp_path)] == ["complete"] * 2


def test_a_datagram_may_be_received_without_its_address(tmp_path):
    made, (query, reply) = Traffic(), dns_pair("a.test")
    link = made.link(seen_to_open=False, name=b"UDP:[0.0.0.0:4000]")
    link.ask(query, address=struct.pack("=HH4s8x", socket.AF_INET, 1, bytes(4)))
    link.reply(reply)
    assert made.summaries(tmp_path) == ["A a.test → NOERROR, 0 answers"]


def test_a_grpc_status_that_cannot_be_read_is_not_taken_for_success(tmp_path):
    made = Traffic(limit=256)
    pair = Http2Pair(made.link())
    for stream, size in ((1, 500), (3, 1)):
        pair.ask(stream, "/a.B/C", ("content-type", "application/grpc"), body=bytes(5))
        pair.flush(pair.client)
        pair.server.send_headers(stream, [(":status", "200")])
        pair.server.send_data(stream, bytes(size))
        pair.server.send_headers(stream, [("grpc-status", "5")], end_stream=True)
        pair.flush(pair.server)
    assert made.summaries(tmp_path) == ["POST /a.B/C → 200, final status not recorded"] * 2
    assert [one["status"] for one in made.requests(tmp_path)] == [None, None]
