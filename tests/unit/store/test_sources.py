"""Source lines come only from the file that ran."""

import os

import pytest

from ptrace_tui.format.stacks import SourceRecord
from ptrace_tui.store.code.sources import source_around
from ptrace_tui.store.stacks import all_stacks
from tests.support.builder import save_rows
from tests.support.running import load_session
from tests.support.stack_builder import script, source_record, with_calls_from

TEXT = b"".join(b"line %d\n" % number for number in range(1, 21))


@pytest.fixture
def around(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def look(file, line, *records, language="python"):
        frame = script("f", f"{file}:{line}", language=language)
        return source_around(with_calls_from([frame], sources=records).open(tmp_path / "s"), frame)

    return look


@pytest.mark.parametrize(("line", "first", "last"), [(10, 7, 13), (1, 1, 4), (20, 17, 20)])
def test_the_lines_around(around, tmp_path, line, first, last):
    (file := tmp_path / "a.py").write_bytes(TEXT)
    found = around(file, line, source_record(file, TEXT))
    assert found.lines == tuple((n, f"line {n}") for n in range(first, last + 1))


def test_odd_bytes_are_escaped_and_end_no_line(around, tmp_path):
    data = b"\xef\xbb\xbfa\r\n\x0c\n\xff\x85 \x1b[2J\xe2\x80\xa8\r\tb"
    (file := tmp_path / "a.py").write_bytes(data)
    lines = around(file, 4, source_record(file, data)).lines
    assert dict(lines) == {1: "a", 2: r"\x0c", 3: r"\xff\x85 \x1b[2J\xe2\x80\xa8", 4: " " * 8 + "b"}
    assert len(around(file, 3, source_record(file, data), language="go").lines) == 3
    assert len(around(file, 3, source_record(file, data), language="javascript").lines) == 5


def test_a_checkout_is_found_by_the_tail_of_the_path(around, tmp_path):
    file, record = "/no/app/shop/views.py", source_record("/no/app/shop/views.py", TEXT)
    assert "not here" in around(file, 1, record).problem
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/views.py").write_bytes(TEXT.upper())
    assert "./shop/views.py differs" in around(file, 1, record).problem
    (tmp_path / "views.py").write_bytes(TEXT)
    assert around(file, 1, record).path == b"views.py"


def test_each_reason(around, tmp_path):
    (file := tmp_path / "a.py").write_bytes(TEXT)
    right, other = source_record(file, TEXT), source_record(file, TEXT.upper())
    cases = {
        "is unknown": (1,),
        "ran is unknown": (1, SourceRecord(bytes(file), 0, b"")),
        "changed since": (1, other),
        "several versions": (1, right, other),
        "no line 21": (21, right),
        "no line 4000000000": (4_000_000_000, right),
        "too large": (1, SourceRecord(bytes(file), 1 << 40, b"any")),
    }
    for reason, arguments in cases.items():
        found = around(file, *arguments)
        assert reason in found.problem and not found.lines


@pytest.mark.parametrize("file", ["fifo", "/dev/zero", ".", "a\0b", "loop", "x" * 5000])
def test_what_is_no_regular_file_is_not_read(around, tmp_path, file):
    os.mkfifo(tmp_path / "fifo")
    os.symlink("loop", tmp_path / "loop")
    found = around(file, 1, source_record(file, b""))
    assert found.problem and not found.path


def test_a_filtered_copy_keeps_sources_and_languages(tmp_path):
    (file := tmp_path / "a.py").write_bytes(TEXT)
    frame = script("f", f"{file}:2")
    session = with_calls_from([frame], [frame], sources=[source_record(file, TEXT)])
    save_rows(session.open(tmp_path / "s"), tmp_path / "copy", [1])
    copy = load_session(tmp_path / "copy")
    assert (len(copy.columns), all_stacks(copy)[1].frames, copy.skipped()) == (1, [frame], [])
    assert source_around(copy, frame).lines[1] == (2, "line 2")
