"""Made-up traffic: the messages of each protocol, and sessions in which they go over sockets."""

import struct

import dns.message
import dns.rcode

from ptrace_tui.format import tls
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, OUT, Field
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.plan import Part
from tests.support.answers import answers
from tests.support.builder import SessionBuilder

MS = 1_000_000


def http_request(path, body=b"", method=b"GET", headers=b""):
    length = b"Content-Length: %d\r\n" % len(body) if body else b""
    return b"%s %s HTTP/1.1\r\nHost: shop\r\n%s%s\r\n%s" % (method, path, headers, length, body)


def http_reply(status=200, body=b"", headers=b""):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n%s\r\n%s" % (status, len(body), headers, body)


def bulk(word):
    return b"$%d\r\n%s\r\n" % (len(word), word)


def resp(*words):
    return b"*%d\r\n" % len(words) + b"".join(map(bulk, words))


def pg(kind, content=b""):
    return kind + struct.pack("!I", len(content) + 4) + content


def pg_login(user=b"ann"):
    content = struct.pack("!I", 3 << 16) + b"user\0%s\0database\0shop\0\0" % user
    return struct.pack("!I", len(content) + 4) + content


def pg_execute(query, statement=b""):
    parse = pg(b"P", statement + b"\0" + query + b"\0\0\0") if query else b""
    return parse + pg(b"B", b"\0" + statement + bytes(7)) + pg(b"E", bytes(5))


def pg_error(code, message, severity=b"ERROR"):
    return pg(b"E", b"S%s\0V%s\0C%s\0M%s\0\0" % (severity, severity, code, message))


PG_READY, PG_SYNC = pg(b"Z", b"I"), pg(b"S")


def dns_pair(name, kind="A", identity=1, code="NOERROR"):
    query = dns.message.make_query(name, kind, id=identity)
    reply = dns.message.make_response(query)
    reply.set_rcode(dns.rcode.from_text(code))
    return query.to_wire(), reply.to_wire()


def tls_record(kind, size):
    return struct.pack("!BHH", kind, 0x303, size) + bytes(size)


TLS_HELLO = b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03".ljust(517, b"\0")


class Traffic(SessionBuilder):
    def __init__(self, limit=4096, **header):
        super().__init__(**header)
        self.limit = limit

    def link(self, *, client=True, seen_to_open=True, kind=b"TCP", name=None):
        ends = [b"10.0.0.1:%d" % (30000 + len(self.names)), b"10.0.0.2:80"]
        text = name or b"%s:[%s]" % (kind, b"->".join(ends if client else ends[::-1]))
        link = Link(self, self.name(text), client)
        if seen_to_open and client:
            self.call("connect", link.fd, file=link.file)
        elif seen_to_open:
            accepted = Field(6, Part.FILE, OUT, 0, struct.pack("<iQ", link.fd, link.file))
            listener = self.name(b"TCP:[10.0.0.2:80]")
            self.call("accept", 3, result=link.fd, file=listener, fields=[accepted])
        return link

    def lose(self, since_ns):
        self.row(Kind.LOST, 1, 0, self.now + 1000 - since_ns, thread=0)

    def idle(self, ns):
        self.call("getpid", gap=ns)

    def requests(self, directory, filter=None, report="requests"):
        self.session = self.open(directory / "traffic.ptui")
        return answers(self.session, report, filter)

    def summaries(self, directory, filter=None):
        """In the order in which they were asked."""
        found = sorted(self.requests(directory, filter), key=lambda one: one["ts_ns"])
        return [one["summary"] for one in found]


class Link:
    def __init__(self, made, file, client):
        self.made, self.file, self.client, self.fd = made, file, client, 3 + file
        self.stream = 0  # if not, its bytes are plain text

    def move(self, data, sent, *, address=None, dur=0, **timing):
        made = self.made
        flags = (CUT if len(data) > made.limit else 0) | (0 if sent else OUT)
        fields = [Field(1, Part.DATA, flags, 0, data[: made.limit])]
        if address:
            fields.append(Field(4, Part.ADDRESS, flags & OUT, 0, address))
        columns = {"result": len(data), "file": self.file, "fields": fields, "dur": dur, **timing}
        if self.stream:
            args = [0] * 6
            args[tls.DESCRIPTOR_ARG], args[tls.MOVED_ARG] = self.fd, len(data)
            args[tls.STREAM_ARG] = self.stream
            made.row(Kind.TLS, *args, number=2 if sent else 1, **columns)
        else:
            made.call("sendto" if sent else "recvfrom", self.fd, 1, len(data), **columns)

    def ask(self, *parts, **timing):
        for part in parts:
            self.move(part, self.client, **timing)

    def reply(self, *parts, **timing):
        for part in parts:
            self.move(part, not self.client, **timing)

    def end(self, how, **timing):
        """`close`, `eof`, or an errno."""
        result = -NUMBERS[how] if how in NUMBERS else 0
        name = "close" if how == "close" else "read"
        self.made.call(name, self.fd, result=result, file=self.file, dur=0, **timing)
