"""The lines of source around a frame, from a file that is proved to be the one that ran.

A session may be a stranger's, so the paths in it may lead anywhere.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.escape import printable
from ptrace_tui.format.stacks import GO, JAVASCRIPT, SourceRecord
from ptrace_tui.resources import DEMO_SOURCE
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.session import Session

_LARGEST = 16 << 20
_DEMO_AS_RECORDED = b"/srv/demo/shop.c"
_AROUND = 3  # lines on either side
_LONGEST_LINE = 1024  # bytes that are shown
_LONGEST_TAIL = 32  # parts of a path
# As each language's compiler counts lines.
_LINE_END = re.compile(rb"\r\n|[\r\n]")
_LINE_ENDS = {GO: re.compile(rb"\r?\n"), JAVASCRIPT: re.compile(rb"\r\n|[\r\n]|\xe2\x80[\xa8\xa9]")}


class Excerpt(NamedTuple):
    """Some lines, or why there are none. All text is safe to show."""

    path: bytes = b""  # where the file was found
    lines: tuple[tuple[int, str], ...] = ()  # with their numbers
    problem: str = ""


def _candidates(file: bytes) -> Iterator[bytes]:
    """The path itself, then ever shorter tails of it under the working directory."""
    parts = [part for part in file.split(b"/") if part][-_LONGEST_TAIL:]
    tails = (b"/".join(parts[start:]) for start in range(len(parts)))
    demo = [bytes(DEMO_SOURCE)] if file == _DEMO_AS_RECORDED else []
    return iter(dict.fromkeys((*demo, file, *tails)))


def _read(path: bytes, size: int) -> bytes | None:
    """None unless it is a regular file of that size. Nothing else is opened: a device may act."""
    handle = os.open(path, os.O_PATH)
    try:
        found = os.fstat(handle)
        if not stat.S_ISREG(found.st_mode) or found.st_size != size:
            return None
        with open(os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
            return file.read(size)
    finally:
        os.close(handle)


def _around(data: bytes, frame: StackFrame) -> tuple[tuple[int, str], ...]:
    ends = _LINE_ENDS.get(frame.language, _LINE_END)
    most = min(frame.line + _AROUND, len(data) + 1)
    lines = ends.split(data.removeprefix(b"\xef\xbb\xbf"), most)
    if len(lines) > most or not lines[-1]:
        lines.pop()  # the rest of the file, or what follows its last line's end
    if frame.line > len(lines):
        return ()
    first = max(frame.line - _AROUND, 1)
    texts = (
        printable(line[:_LONGEST_LINE].expandtabs().rstrip(b" ")) for line in lines[first - 1 :]
    )
    return tuple(enumerate(texts, first))


def _find(record: SourceRecord, frame: StackFrame) -> Excerpt:
    problem = ""
    for path in _candidates(record.file):
        try:
            data = _read(path, record.size)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            continue
        except OSError as error:
            problem = problem or f"{printable(path)} cannot be read: {error.strerror}"
            continue
        if data is not None and hashlib.sha256(data).digest() == record.digest:
            lines = _around(data, frame)
            return Excerpt(path, lines, "" if lines else f"the file has no line {frame.line}")
        if path == record.file and os.path.isfile(path):
            problem = "the file has changed since"
        elif os.path.isfile(path):
            problem = problem or f"the file is not here, and ./{printable(path)} differs from it"
    return Excerpt(problem=problem or "the file is not here, nor under the working directory")


def source_around(session: Session, frame: StackFrame) -> Excerpt:
    """It reads files, so keep it off the screen's thread."""
    if not frame.file or frame.line <= 0:
        return Excerpt(problem="its line is unknown")
    records = {one for one in session.file.records(SourceRecord) if one.file == frame.file}
    if not any(record.digest for record in records):
        return Excerpt(problem="what the file held when it ran is unknown")
    if len(records) > 1:
        return Excerpt(problem="several versions of the file may have run")
    if not 0 <= (record := records.pop()).size <= _LARGEST:
        return Excerpt(problem="the file is too large")
    return _find(record, frame)
