"""Perf maps, which are whatever the target likes."""

import os
import random
import time

import pytest

from ptrace_tui.symbols.access import Credentials, HeldRoot
from ptrace_tui.symbols.jit import perf_map
from ptrace_tui.symbols.jit.names import parse_name
from ptrace_tui.symbols.jit.perf_map import MapRefusedError, PerfMap, open_map
from ptrace_tui.symbols.runs import ProgramRun


@pytest.fixture
def growing(tmp_path):
    """A map, and a function that adds to it and gives its size."""
    path = tmp_path / "map"
    path.touch()
    found = PerfMap(path.open("rb"))

    def add(data):
        with path.open("ab") as file:
            file.write(data)
        return found.measure()

    return found, add


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"JS:~save /a/b.js:2:19", ("javascript", b"save", b"/a/b.js", 2)),
        (b"JS:*'get total /my app/b.js:3:52", ("javascript", b"get total", b"/my app/b.js", 3)),
        (b"LazyCompile:*a b:c node:fs:7", ("javascript", b"a b:c", b"node:fs", 7)),
        (b"JS:^ file:///a%20b.mjs?v=2:9:1", ("javascript", b"(anonymous)", b"/a b.mjs", 9)),
        (
            b"JS:+go evalmachine.<anonymous>:1:2",
            ("javascript", b"go", b"evalmachine.<anonymous>", 1),
        ),
        (b"JS:~evaluated :1:13", ("javascript", b"evaluated", b"", 0)),
        (b"JS:add-0-liftoff", ("javascript", b"add-0-liftoff", b"", 0)),
        (b"RegExp:a /b:1", ("native", b"RegExp:a /b:1", b"", 0)),
    ],
)
def test_v8s_names(text, expected):
    assert parse_name(text, java=False) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"byte[] a.Shop$Till.ring(int, java.lang.String)", ("java", b"a.Shop$Till.ring")),
        (b"void a.Shop.<init>()", ("java", b"a.Shop.<init>")),
        (b"void Shop$$Lambda$1/0x00007f7cc4000a08.run()", ("java", b"Shop$$Lambda$1.run")),
        (b"StubRoutines (1)", ("native", b"StubRoutines (1)")),
        (b"I2C/C2I adapters", ("native", b"I2C/C2I adapters")),
    ],
)
def test_the_jvms_names(text, expected):
    assert parse_name(text, java=True)[:2] == expected


def test_an_address_has_the_name_that_it_had_at_the_time(growing):
    found, add = growing
    old = add(b"1000 100 old\n0x2000 0x10 other\r\n")
    new = add(b"1000 80 new\n")
    assert found.names_at(0x1010, new, new) == {b"new"}
    assert found.names_at(0x1010, old, old) == {b"old"}
    assert found.names_at(0x1010, old, new) == {b"old", b"new"}
    assert found.names_at(0x10A0, old, old) == {b"old"}
    assert found.names_at(0x10A0, new, new) == found.names_at(0x2010, new, new) == set()
    assert found.names_at(0x200F, new, new) == {b"other"}


def test_half_a_line_waits_for_its_end(growing):
    found, add = growing
    assert found.names_at(0x1000, 0, add(b"1000 10 sa")) == set()
    assert found.names_at(0x1000, 0, add(b"ve\n")) == {b"save"}


def test_a_line_that_is_too_long_takes_the_old_name_away_and_gives_none(growing):
    found, add = growing
    size = add(b"1000 10 old\n1000 10 " + b"x" * 100_000 + b"\n")
    assert found.names_at(0x1000, size, size) == {b""}


def test_of_a_huge_map_the_end_is_read(growing, tmp_path):
    found, add = growing
    add(b"1000 10 early\n")
    os.truncate(tmp_path / "map", 1 << 40)
    size = add(b"\n2000 10 late\n")
    assert found.names_at(0x2000, size, size) == {b"late"}
    assert found.names_at(0x1000, size, size) == found.names_at(0x2000, 0, size) == set()


def test_of_too_many_lines_the_last_are_read(growing, monkeypatch):
    monkeypatch.setattr(perf_map, "_LINES_MAX", 100)
    found, add = growing
    size = add(b"1000 10 early\n" + b"0 1\n" * 1000 + b"2000 10 late\n")
    assert [found.names_at(at, size, size) for at in (0x1000, 0x2000)] == [set(), {b"late"}]


def test_a_map_that_was_rewritten_names_nothing(growing, tmp_path):
    found, add = growing
    size = add(b"1000 10 first\n")
    (tmp_path / "map").write_bytes(b"1000 10 other\n2000 10 more\n")
    assert found.names_at(0x1000, size, size) == set()


@pytest.mark.parametrize("seed", range(20))
def test_among_garbage_no_name_is_wrong(growing, monkeypatch, seed):
    monkeypatch.setattr(perf_map, "BYTES_MAX", 3000 if seed % 2 else 1 << 20)
    (found, add), chance, text, lines = growing, random.Random(seed), b"", []
    rubbish = (
        b"-1 5 a",
        b"f" * 17 + b" 1 a",
        b"f" * 16 + b" " + b"f" * 16 + b" a",
        b"10",
        b"",
        b" 1",
    )
    for number in range(400):
        start, size = chance.randrange(200), chance.randrange(20)
        text += b"%x %x name%d\n" % (start, size, number)
        lines.append((len(text), range(start, start + size), b"name%d" % number))
        noise = b"?" + chance.randbytes(chance.randrange(30)).replace(b"\n", b"")
        text += chance.choice([noise, *rubbish]) + b"\n"
        for java in (False, True):
            assert parse_name(b"JS:~" + noise + b":1", java=java).symbol
    size, named = 0, 0
    while size < len(text):
        size = add(text[size : size + chance.randrange(600)])
        for address in chance.sample(range(220), 10):
            when = size - chance.randrange(min(size, 300) + 1)
            holders = [name for end, span, name in lines if end <= when and address in span]
            names = found.names_at(address, when, when)
            assert names <= set(holders[-1:])
            named += len(names)
    assert named > 50


@pytest.fixture
def run(tmp_path):
    """Of a process that has pid 7, and `tmp_path` for its root."""
    (tmp_path / "tmp").mkdir()
    found = ProgramRun(os.getpid(), time.time_ns() - 10**9)
    found.root, found.own_pid = HeldRoot(str(tmp_path), "/proc/self/ns/mnt"), 7
    return found


def test_a_map_is_sought_in_the_targets_root_and_by_its_own_pid(run, tmp_path):
    assert open_map(run) is None
    (tmp_path / "tmp").rename(tmp_path / "elsewhere")
    (tmp_path / "tmp").symlink_to("/../elsewhere")
    (tmp_path / "elsewhere/perf-7.map").write_bytes(b"10 1 a\n")
    assert open_map(run).names_at(0x10, 0, 7) == {b"a"}


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda real, path: path.symlink_to(real.name), "symbolic link"),
        (lambda real, path: path.hardlink_to(real), "link to another file"),
        (lambda _, path: os.mkfifo(path), "not a regular file"),
        (lambda _, path: path.mkdir(), "not a regular file"),
        (lambda real, path: os.utime(real.rename(path), (1, 1)), "older than the process"),
    ],
)
def test_refusals(run, tmp_path, make, why):
    (real := tmp_path / "tmp/real").write_bytes(b"10 1 a\n")
    make(real, tmp_path / "tmp/perf-7.map")
    with pytest.raises(MapRefusedError, match=why):
        open_map(run)


@pytest.mark.privileged
def test_another_users_map_is_refused(run, tmp_path):
    (path := tmp_path / "tmp/perf-7.map").touch()
    os.chown(path, 61002, 61002)
    with pytest.raises(MapRefusedError, match="another user"):
        open_map(run)
    run.first_user = Credentials(61002, privileged=True)
    assert open_map(run)
