import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import OUT, Field
from ptrace_tui.format.stacks import FrameRecord, StackLinks, StackRecord
from ptrace_tui.query.completion import complete
from ptrace_tui.query.filter import FilterError, conjoin, parse_filter, quote
from ptrace_tui.query.parser import MAX_DEPTH, MAX_LENGTH
from ptrace_tui.query.tokens import tokenize
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder

ODD = b'/tmp/a "b" [c]*\\\xff\x1b\xc3\xa9'
EVERY = set(range(11))


def path(text):
    return [Field(1, Part.STRING, 0, 0, text)]


def data(text):
    return [Field(1, Part.DATA, OUT, 0, text)]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    b = SessionBuilder()
    worker = b.thread(200, 201, b"ls")
    passwd, odd = b.name(b"/etc/passwd"), b.name(ODD)
    socket = b.name(b"TCP:[127.0.0.1:4000->127.0.0.1:80]")
    address = Field(1, Part.ADDRESS, 0, 0, struct.pack("<H", 2) + struct.pack(">H12x", 5432))
    b.call("openat", -100, 1, result=-2, fields=path(b"/etc/ssl/missing"))  # 0
    b.call("read", 3, 1, 99, result=10, file=passwd, fields=data(b"root:x:0:0"), cpu=1)  # 1
    b.call("write", 4, 1, 9, result=5000, file=socket, fields=data(b"GET /\r\n"), thread=worker)
    b.call("read", 4, 1, 9, result=-11, file=socket, dur=20_000_000, thread=worker)  # 3
    b.call("read", 5, 1, 9, result=-512, file=odd)  # 4
    b.call("getppid", result=1, dur=-1)  # 5
    b.row(Kind.SIGNAL, 0, 1, number=15)  # 6
    b.row(Kind.LOST, 3, thread=0)  # 7
    b.call("connect", 6, 1, 16, result=-111, fields=[address])  # 8
    b.call("write", 1, 1, 9, result=6, fields=data(b"passwd"))  # 9
    b.row(Kind.EXIT, 0, 1)  # 10
    b.call("read", 3, file=passwd, dur=-1, thread=worker, flags=EventFlag.NO_RESULT)
    b.blocked.append(b.events.pop())
    b.now += 2 * 10**9
    return b.open(tmp_path_factory.mktemp("filter") / "s.ptui", rows_per_chunk=3)


def selected(session, text):
    return set(np.flatnonzero(parse_filter(text).mask(session, session.columns)).tolist())


CASES = {
    "": EVERY,
    "name == openat and errno == ENOENT": {0},
    "NAME = OpenAt && errno = enoent": {0},
    "dur > 10ms": {3},
    "dur > 10": {3},
    "dur < 1us": {0, 1, 2, 4, 8, 9},
    'file ~ "/etc/*"': {0, 1},
    "file ~ '/etc/*' and not failed": {1},
    "file !~ /etc/* failed": {3, 8},
    "file ~ '/etc/[op]ass?d'": {1},
    "file ~ '/etc/[!p]*'": {0},
    r"file ~ '*\*\\\xff\x1b?'": {4},
    "file ~ *": {0, 1, 2, 3, 4},
    r'file =~ "^TCP:.*:\d\d\]$"': {2, 3},
    "comm = ls AND (name in (read, write) || ret > 4096)": {2, 3},
    "name not in (read, write,) and type == syscall": {0, 5, 8},
    "name ~ 'GET*'": {5},
    "name == sigterm": {6},
    'data contains "GET /"': {2},
    r'data == "GET /\r\n"': {2},
    "data =~ '^root:.:[0-9]'": {1},
    "data not contains o and name == read": {3, 4},
    "data contains ssl": set(),
    "passwd": {1, 9},
    "ENOENT": {0},
    "%file": {0},
    "!%desc && !(type in (signal, lost, process) || name = connect)": {5},
    "failed": {0, 3, 8},
    "not not failed": {0, 3, 8},
    "errno == ERESTARTSYS": {4},
    "errno in (2, EWOULDBLOCK)": {0, 3},
    "errno ~ 'econn*'": {8},
    "errno == 0": {1, 2, 5, 9},
    "ret == -1": {0, 3, 8},
    "ret >= 4k": {2},
    "ret == 0xa": {1},
    "pid == 200": {2, 3},
    "tid in (201, 9)": {2, 3},
    "cpu == 1": {1},
    "cpu < 99999999999": EVERY,
    "fd == 4": {2, 3},
    "fd < 2": {9},
    "time >= 2500ns and time < 5us": {1, 2},
    "port == 80": {2, 3},
    "port == 4000": {2, 3},
    "port == 5432": {8},
    "row >= 9": {9, 10},
    "failed or name == read and fd == 3": {0, 1, 3, 8},
    f"file == {quote(ODD)}": {4},
}


@pytest.mark.parametrize("text", CASES)
def test_selects_the_rows_whole_in_slices_and_one_by_one(session, text):
    assert selected(session, text) == CASES[text]
    assert selected(session, f"not ({text or 'row >= 0'})") == EVERY - CASES[text]
    chosen = parse_filter(text)
    parts = [chosen.mask(session, session.columns.between(a, a + 4)) for a in range(0, 16, 4)]
    assert set(np.flatnonzero(np.concatenate(parts))) == CASES[text]
    assert {row.number for row in session.rows(range(11)) if chosen.matches(session, row)} == (
        CASES[text]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [("passwd and fd == 3", True), ("dur > 1s", True), ("failed", False), ("row == 0", False)],
)
def test_blocked_calls(session, text, expected):
    assert parse_filter(text).matches(session, session.blocked[201]) is expected


@pytest.mark.parametrize(
    ("text", "wrong", "advice"),
    [
        ("nmae == read", "nmae", "did you mean name?"),
        ("name == opnat", "opnat", "did you mean openat?"),
        ("name == open*", "open*", "match with ~"),
        ("errno == ENOENTT", "ENOENTT", "did you mean ENOENT?"),
        ("%nett", "%nett", "did you mean %net?"),
        ("type == signl", "signl", "did you mean signal?"),
        ("data contians x", "contians", "did you mean contains?"),
        ("dur > fast", "fast", "like 250us"),
        ("dur > 10 s", "s", "10s"),
        ("pid == 1.5", "1.5", "whole number"),
        ("ret == 99999999999999999999", "99999999999999999999", "64 bits"),
        ("file > 3", ">", "file takes"),
        ("file == 'abc", "'abc", "closing '"),
        ("file =~ '(a'", "'(a'", "regular expression"),
        ("(failed", "(", "never closed"),
        ("failed)", ")", "closes nothing"),
        ("failed & read", "&", "&&"),
        ("failed == 1", "failed", "stands alone"),
        ("failed and", "", "a condition"),
        ("pid ==", "", "a value"),
        ("pid in 3", "3", "a list"),
        ("(" * (MAX_DEPTH + 1), "(", "nest at most"),
        pytest.param("x" * (MAX_LENGTH + 1), "x", "at most 32,768", id="long"),
    ],
)
def test_a_mistake_is_pointed_at(text, wrong, advice):
    with pytest.raises(FilterError) as caught:
        parse_filter(text)
    assert text[caught.value.start : caught.value.stop] == wrong
    assert advice in caught.value.message


def test_stacks_by_id_and_by_function(tmp_path):
    b = SessionBuilder(options={"stacks": True})
    symbols = enumerate([b"load_config", b"serve", b"main"], 1)
    b.extra.append([FrameRecord(n, symbol, b"app", 0, b"", 0, False) for n, symbol in symbols])
    b.extra.append([StackRecord(n, struct.pack("<2I", n, 3), True) for n in (1, 2)])
    b.extra.append([StackLinks(struct.pack("<3I", 1, 1, 1), struct.pack("<3I", 1, 2, 1))])
    for tag in range(4):
        b.call("getppid", tag=tag)
    session = b.open(tmp_path / "s.ptui")
    assert selected(session, "stack == 1") == selected(session, "stack ~ load_*") == {1, 3}
    assert selected(session, "stack contains main") == {1, 2, 3}
    assert selected(session, "stack contains nowhere") == set()


def test_the_largest_filters_run(session):
    assert selected(session, "not (failed or " * MAX_DEPTH + "read" + ")" * MAX_DEPTH) == {1, 4}
    assert selected(session, "!" * 30000 + "failed") == CASES["failed"]
    assert selected(session, "file == " + quote(b"\xff" * 4096)) == set()
    assert selected(session, "data =~ '(.*)*(.*)*(.*)*!'") == set()


def test_a_probe_is_named_plainly_when_known_and_in_quotes_otherwise():
    for text, probes in [("name == my_fn", ["my_fn"]), ("name == f", None), ("name == 'f'", ())]:
        assert parse_filter(text, probes).text == text


@given(st.binary())
def test_quote_stands_for_exactly_its_bytes(value):
    token, _ = tokenize(quote(value))
    assert token.data == value


WORDS = """name file data errno dur port pid in not and or ( ) , == != ~ =~ < contains read 3 -1
    1e9 9h '[' "\\ ' %net % * [z-a] \udcff \ud800 é ٣ failed"""


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=7).map(" ".join))
def test_any_text_is_a_filter_or_a_clear_mistake(session, text):
    start, _ = complete(text, len(text), session)
    assert 0 <= start <= len(text)
    try:
        assert selected(session, text) <= EVERY
    except FilterError as error:
        assert 0 <= error.start <= error.stop <= len(text)
        assert all(line.isprintable() for line in error.pointing_at(text).split("\n")[-2:])


def test_conjoin_brackets_only_where_it_must():
    assert conjoin("a || b", "", "(c or d)", "'or'") == "(a || b) and (c or d) and 'or'"
    assert conjoin("", "a or b") == "a or b"


@pytest.mark.parametrize(
    ("text", "start", "first"),
    [
        ("er", 0, ["errno"]),
        ("failed and %ne", 11, ["%net", "%network"]),
        ("dur ", 4, ["==", "!="]),
        ("data con", 5, ["contains"]),
        ("name == re", 8, ["read"]),
        ("name not in (read, wr", 19, ["write"]),
        ("errno == e", 9, ["ENOENT", "EAGAIN", "ECONNREFUSED"]),
        ('file == "/etc/p', 8, ['"/etc/passwd"']),
        ("file == /tmp", 8, [quote(ODD)]),
        ("comm=", 5, ["ls", "main"]),
        ("pid == 2", 7, ["200"]),
        ("name == time ", 13, ["and", "or"]),
        ("(fa", 1, ["failed"]),
    ],
)
def test_completion(session, text, start, first):
    at, choices = complete(text + " rest", len(text), session)
    assert (at, choices[: len(first)]) == (start, first)
