"""Traffic that begins as each protocol does, and is then damaged, broken up, cut and lost."""

import struct

from ptrace_tui.wire.http2 import PREFACE
from tests.support.traffic import (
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


def _frame(kind, flags, stream, payload=b""):
    return struct.pack("!IBI", len(payload) << 8 | kind, flags, stream) + payload


def _with_length(message):
    return struct.pack("!H", len(message)) + message


_CHUNKED = b"Transfer-Encoding: chunked\r\n"
_GET = b"\x82\x86\x44\x02/a\x5f\x10application/grpc"
_QUERY, _ANSWER = dns_pair("a.test")
# What clients send, the first of which opens a connection; and what servers do.
MESSAGES = {
    "http": (
        [
            *(http_request(b"/a", b"body", method) for method in (b"POST", b"HEAD", b"CONNECT")),
            http_request(b"/b", headers=_CHUNKED) + b"2\r\nab\r\n0\r\nA: b\r\n\r\n",
            b"\r\n",
        ],
        [
            *(http_reply(status, b"ok") for status in (200, 100, 204, 408)),
            http_reply(101, headers=b"Upgrade: h2c\r\n") + _frame(1, 5, 1, b"\x88"),
            http_reply(headers=_CHUNKED) + b"1;a\r\nb\r\n0\r\n\r\n",
            b"HTTP/1.0 200\n\n",
        ],
    ),
    "http2": (
        [
            PREFACE + _frame(1, 4, 1, _GET),
            *(_frame(1, 5, stream, b"\x82\x86\xbe") for stream in (3, 5, 9)),
            _frame(1, 0x28, 7, b"\1" + bytes(5) + _GET + b"\0"),
            *(_frame(9, 4, 7, b"\x84"), _frame(0, 1, 1, b"a"), _frame(3, 0, 1, bytes(4))),
        ],
        [
            *(_frame(1, flags, 1, b"\x88\x5c\x011") for flags in (0, 4, 5)),
            _frame(1, 5, 3, b"\x40\x0bgrpc-status\x0214"),
            *(_frame(0, 0, 1, b"a"), _frame(0, 1, 3), _frame(7, 0, 0, bytes(8))),
            *(_frame(5, 4, 1, bytes(4) + _GET), _frame(4, 0, 0), _frame(9, 4, 1, b"\x88")),
        ],
    ),
    "redis": (
        [
            *(resp(b"GET", b"a"), resp(b"INCR", b"a"), resp(b"SUBSCRIBE", b"a", b"b"), b"PING\r\n"),
            *(resp(b"CLIENT", b"REPLY", b"OFF"), resp(b"MONITOR"), resp(b"SHUTDOWN")),
        ],
        [
            *(b"+OK\r\n", b"-ERR a\r\n", b":1\r\n", bulk(b"a"), b"*-1\r\n", b"!1\r\na\r\n"),
            *(b"|1\r\n+a\r\n_\r\n%1\r\n#t\r\n,1\r\n", b">1\r\n+a\r\n"),
            *(resp(word, b"a", b"b") for word in (b"subscribe", b"message", b"REPLCONF")),
        ],
    ),
    "postgres": (
        [
            *(pg_login(), pg(b"Q", b"select '$a$ /* 1\0"), pg_execute(b"select 1"), PG_SYNC),
            *(pg(kind, b"S\0") for kind in (b"D", b"C", b"H", b"d", b"p", b"F", b"X")),
            struct.pack("!II", 8, 80877103),
        ],
        [
            *(PG_READY, pg(b"C", b"A\0"), pg_error(b"42601", b"a"), b"N", b"S"),
            *(pg(kind) for kind in (b"1", b"2", b"T", b"D", b"G", b"A", b"s", b"R")),
            pg_error(b"57P01", b"a", b"FATAL"),
        ],
    ),
    "dns": ([_QUERY, dns_pair("b.test", "MX", 2)[0]], [_ANSWER, _ANSWER[:12]]),
    "dns_over_tcp": ([_with_length(_QUERY)], [_with_length(_ANSWER)]),
    "tls": (
        [TLS_HELLO, *(tls_record(*one) for one in ((20, 1), (22, 40), (23, 53), (23, 90)))],
        [tls_record(*one) for one in ((22, 90), (23, 19), (23, 300), (21, 2))],
    ),
}


def _damaged(message, choose):
    if choose.below(4):
        return message
    at = choose.below(len(message))
    return message[:at] + choose.take(choose.below(4)) + message[at + choose.below(4) :]


def hostile(protocol, choose):
    made = Traffic(limit=choose.pick([4096, 4096, 64, 32, 9]))
    kind = b"UDP" if protocol == "dns" else b"TCP"
    link = made.link(client=not choose.below(2), seen_to_open=not choose.below(2), kind=kind)
    asked, replied = MESSAGES[protocol]
    link.ask(asked[0])
    while choose:
        way = choose.below(32)
        if way == 30:
            made.lose(made.now)
        elif way == 31:
            link.end(choose.pick(["eof", "close", "ECONNRESET"]))
        else:
            send, messages = (link.ask, asked) if way % 2 else (link.reply, replied)
            data = b"".join(_damaged(choose.pick(messages), choose) for _ in range(1 + way % 3))
            at = choose.below(len(data) + 1) if way < 10 else 0
            send(*filter(None, (data[:at], data[at:])), gap=choose.pick([1000, 30_000_000]))
    return made
