"""Credentials are masked wherever a stream is broken, and their requests can still be read."""

import hpack
import hpack.huffman
import hpack.huffman_constants
import pytest

from ptrace_tui.collector.secrets.credentials import mask_credentials
from ptrace_tui.collector.secrets.masking import Masking
from ptrace_tui.format.events import Events
from ptrace_tui.protocol import Recording
from ptrace_tui.wire.http2 import PREFACE
from tests.support.traffic import Traffic, http_request, pg, pg_login, resp

SECRET = b"Zq9Xw7Jv5Kk3"
HUFFMAN = hpack.huffman.HuffmanEncoder(
    hpack.huffman_constants.REQUEST_CODES, hpack.huffman_constants.REQUEST_CODES_LENGTH
).encode(SECRET)


def headers_frame(name, *, huffman):
    fields = [(":method", "GET"), (":scheme", "https"), (name, SECRET), (":path", "/after")]
    block = hpack.Encoder().encode(fields, huffman=huffman)
    return PREFACE + len(block).to_bytes(3, "big") + b"\1\5\0\0\0\1" + block


MESSAGES = {
    **{
        name.decode(): [http_request(b"/after", headers=b"%s: Basic %s\r\n" % (name, SECRET))]
        for name in (b"Authorization", b"PROXY-AUTHORIZATION", b"cookie", b"Set-Cookie")
    },
    **{
        f"{name} {huffman}": [headers_frame(name, huffman=huffman)]
        for name in ("authorization", "cookie")
        for huffman in (True, False)
    },
    "AUTH": [resp(b"AUTH", b"a\r\n" + SECRET) + resp(b"GET", b"/after")],
    "auth user": [resp(b"auth", b"ann", SECRET) + resp(b"GET", b"/after")],
    "HELLO": [resp(b"HELLO", b"3", b"AUTH", b"ann", SECRET) + resp(b"GET", b"/after")],
    "CONFIG": [resp(b"CONFIG", b"SET", b"requirepass", SECRET) + resp(b"GET", b"/after")],
    "ACL": [resp(b"ACL", b"SETUSER", b"ann", b">" + SECRET) + resp(b"GET", b"/after")],
    "inline": [resp(b"PING") + b"AUTH %s\r\n" % SECRET + resp(b"GET", b"/after")],
    **{
        line.decode(): [resp(b"PING") + b"%s%s\r\n" % (line, SECRET) + resp(b"GET", b"/after")]
        for line in (
            *(b"CONFIG SET requirepass ", b"ACL SETUSER bob >"),
            *(b"MIGRATE h 1 k 0 9 AUTH ", b"HELLO 2 SETNAME n AUTH u "),
        )
    },
    **{
        form.decode(): [pg(b"Q", b"ALTER ROLE a PASSWORD " + form % SECRET + b"; /after\0")]
        for form in (b"$$%s$$", b"$a$'%s$a$", b"U&'%s'", b"E'a\\'%s'")
    },
    "password": [pg_login(), pg(b"p", SECRET + b"\0"), pg(b"Q", b"/after\0")],
    "SQL": [pg(b"Q", b"ALTER ROLE a PASSWORD '%s'; /after\0" % SECRET)],
}


@pytest.mark.parametrize("name", MESSAGES)
def test_a_secret_is_masked_wherever_its_stream_is_broken(name):
    messages = MESSAGES[name]
    for size in range(1, max(map(len, messages)) + 1):
        masked, carried = b"", b""
        for part in (m[at : at + size] for m in messages for at in range(0, len(m), size)):
            data, carried = mask_credentials(part, carried)
            masked += data
        assert len(masked) == sum(map(len, messages))
        pieces = [secret[at : at + 3] for secret in (SECRET, HUFFMAN) for at in range(8)]
        assert not any(piece in masked for piece in pieces), size


@pytest.mark.parametrize("stream", [0, 7])
@pytest.mark.parametrize("name", MESSAGES)
def test_what_follows_a_secret_is_still_read(tmp_path, name, stream):
    made = Traffic()
    link = made.link()
    link.stream = stream
    link.ask(*MESSAGES[name])
    made.events = Masking(Recording(tls=True))(Events.from_rows(made.events)).to_rows()
    assert not any(SECRET in row.payload or HUFFMAN in row.payload for row in made.events)
    assert any("/after" in summary for summary in made.summaries(tmp_path))


@pytest.mark.parametrize("recording", [Recording(), Recording(tls=True, keep_secrets=True)])
def test_otherwise_buffers_stay_as_they_are(recording):
    made = Traffic()
    made.link().ask(*MESSAGES["cookie"])
    assert Masking(recording)(Events.from_rows(made.events)).to_rows() == made.events
