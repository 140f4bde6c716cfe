"""Opening saved sessions: plain, compressed, or arriving through a pipe."""

import os
import re
import stat

from ptrace_tui.errors import UsageError
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.format.reader import check_preamble
from ptrace_tui.format.records import Note
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.store.feed import Feed
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.session import Session
from ptrace_tui.store.source import Source

_ENOUGH = 128  # bytes that tell what a file is; even an empty session is longer
_RECORD = "record a session with -w FILE"
_OTHER_FILES = (
    (rb"PERFILE2|2ELIFREP|PERFFILE", f"a perf.data file; read it with perf trace -i, or {_RECORD}"),
    (rb" *\d+\.\d{3} \([ \d.ms]*\): ", f"text from perf trace or from -o; {_RECORD}"),
    (
        rb"strace: |(\[pid +\d+\] |\d+ +)?( *[\d:.]+ )?(\w+\(|<\.\.\. |--- SIG|\+\+\+ )",
        f"an strace log, which lacks the raw values; {_RECORD}",
    ),
    (rb'\{"type": ?"', f"JSON output, which cannot be opened again; {_RECORD}"),
    (rb"PAR1", f"a Parquet export, which cannot be opened again; {_RECORD}"),
    (
        rb"\xfd7zXZ|BZh|PK\x03\x04|\x04\x22\x4d\x18",
        "packed by neither gzip nor zstd; unpack it first",
    ),
)


def _check(start: bytes, label: str) -> None:
    for pattern, what in _OTHER_FILES:
        if re.match(pattern, start):
            raise UsageError(f"{label} is {what}")
    check_preamble(start, label)


def _open(path: str) -> tuple[Session, Feed | None]:
    """With a feed, the session's file is empty until that is copied."""
    label = "standard input" if path == "-" else path
    try:
        descriptor = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY | os.O_NOCTTY)
        if os.isatty(descriptor):
            os.close(descriptor)
            raise UsageError(f"{label} is a terminal; pipe a session in, or give -i a file")
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            start = os.pread(descriptor, _ENOUGH, 0)
            if start.startswith(MAGIC):
                with open(descriptor, "rb"):
                    _check(start, label)
                    return Session(os.dup(descriptor), label), None
        feed = Feed(descriptor, label, _ENOUGH)
    except OSError as error:
        if shortage_behind(error):
            raise
        raise UsageError(
            f"cannot read {label}: {error.strerror}; -i takes a file saved by -w"
        ) from None
    try:
        if feed.problem and not feed.start:
            raise UsageError(f"{feed.problem}; get another copy")
        _check(feed.start, label)
        return Session(NewFile(None).descriptor, label), feed
    except UsageError:
        feed.close()
        raise


def _copy_whole(session: Session, feed: Feed) -> None:
    try:
        feed.copy_to(session.file.descriptor)
    except UsageError:
        session.close()
        raise
    if feed.problem:
        session.notes.append(Note(0, feed.problem))


def open_session(path: str) -> Session:
    """A saved session, of which nothing is read yet. A pipe is first copied to its end."""
    session, feed = _open(path)
    if feed:
        _copy_whole(session, feed)
    return session


def open_input(path: str) -> Source:
    """As `open_session`, but a pipe is followed while it is being written."""
    session, feed = _open(path)
    if feed and not feed.compressed:
        feed.follow(session.file.descriptor)
        return Source(session, feed=feed)
    if feed:
        _copy_whole(session, feed)
    return Source(session)
