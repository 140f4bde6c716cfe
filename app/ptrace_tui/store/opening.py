"""Opening saved sessions and logs of strace: plain, compressed, or arriving through a pipe."""

import os
import re
import stat
from typing import TYPE_CHECKING

from ptrace_tui.errors import UsageError
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.format.reader import check_preamble
from ptrace_tui.format.records import Note
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.store.feed import Feed
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.session import Session
from ptrace_tui.store.source import Source

if TYPE_CHECKING:
    from ptrace_tui.store.logs import Log

_ENOUGH = 128  # bytes that tell what a file is; even an empty session is longer
_RECORD = "record a session with -w FILE"
_OTHER_FILES = (
    (rb"PERFILE2|2ELIFREP|PERFFILE", f"a perf.data file; read it with perf trace -i, or {_RECORD}"),
    (rb" *\d+\.\d{3} \([ \d.ms]*\): ", f"text from perf trace or from -o; {_RECORD}"),
    (rb'\{"type": ?"', f"JSON output, which cannot be opened again; {_RECORD}"),
    (rb"\xff\xfe|\xfe\xff", "text in UTF-16; convert a log with: iconv -f UTF-16 -t UTF-8"),
    (rb"% time +seconds ", "the summary of strace -c, which has no calls; run it without -c"),
    (rb"PAR1", f"a Parquet export, which cannot be opened again; {_RECORD}"),
    (
        rb"\xfd7zXZ|BZh|PK\x03\x04|\x04\x22\x4d\x18",
        "packed by neither gzip nor zstd; unpack it first",
    ),
)


def _refuse_other_files(start: bytes, label: str) -> None:
    for pattern, what in _OTHER_FILES:
        if re.match(pattern, start):
            raise UsageError(f"{label} is {what}")


def _is_log(feed: Feed, label: str) -> bool:
    """Raises UsageError unless it is that or a session."""
    if feed.problem and not feed.start:
        raise UsageError(f"{feed.problem}; get another copy")
    while len(feed.start) < _ENOUGH and MAGIC.startswith(feed.start[:8]) and feed.read_more():
        pass
    if not MAGIC.startswith(feed.start[:5]):
        from ptrace_tui.logs.text import LOOKED_AT, is_log

        _refuse_other_files(feed.start, label)
        while not is_log(feed.start):
            if len(feed.start) >= LOOKED_AT or not feed.read_more():
                break
        else:
            return True
    check_preamble(feed.start, label)
    return False


def _separate_logs(prefix: str) -> "Log | None":
    from ptrace_tui.logs.separate import files_of
    from ptrace_tui.store.logs import Log

    return Log(prefix, files) if (files := files_of(prefix)) else None


def _open(path: str) -> "tuple[Session, Feed | Log | None]":
    """With a feed or a log, the session's file is empty until that is copied."""
    label = "standard input" if path == "-" else path
    if path != "-" and not os.path.lexists(path) and (log := _separate_logs(path)):
        return Session(NewFile(None).descriptor, label), log
    try:
        descriptor = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY | os.O_NOCTTY)
        if os.isatty(descriptor):
            os.close(descriptor)
            raise UsageError(f"{label} is a terminal; pipe a session in, or give -i a file")
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            start = os.pread(descriptor, _ENOUGH, 0)
            if start.startswith(MAGIC):
                with open(descriptor, "rb"):
                    check_preamble(start, label)
                    return Session(os.dup(descriptor), label), None
        feed = Feed(descriptor, label, len(MAGIC))
    except OSError as error:
        if shortage_behind(error):
            raise
        raise UsageError(
            f"cannot read {label}: {error.strerror}; -i takes a file saved by -w, or an strace log"
        ) from None
    try:
        if not _is_log(feed, label):
            return Session(NewFile(None).descriptor, label), feed
        from ptrace_tui.store.logs import Log

        return Session(NewFile(None).descriptor, label), Log(label, feed)
    except UsageError:
        feed.close()
        raise


def _copy_whole(session: Session, feed: "Feed | Log") -> None:
    try:
        if isinstance(feed, Feed):
            feed.copy_to(session.file.descriptor)
            problem = feed.problem
        else:
            problem = feed.convert(session.file.descriptor)
    except UsageError:
        session.close()
        raise
    if problem:
        session.notes.append(Note(0, problem))


def open_session(path: str) -> Session:
    """A saved session, of which nothing is read yet. A pipe or a log is first copied to its end."""
    session, feed = _open(path)
    if feed:
        _copy_whole(session, feed)
    return session


def open_input(path: str, *, follows: bool = False) -> Source:
    """As `open_session`, but a pipe or a log is read in the background. With `follows`, so is what
    strace adds to a file."""
    session, feed = _open(path)
    if not (feed is None or isinstance(feed, Feed)):
        from ptrace_tui.store.logs import LogFeed

        at_rest = feed.is_at_rest()
        source = Source(session, feed=LogFeed(feed, session.file.descriptor, follows=follows))
        source.at_rest = at_rest
        return source
    if feed and not feed.compressed:
        feed.follow(session.file.descriptor)
        return Source(session, feed=feed)
    if feed:
        _copy_whole(session, feed)
    return Source(session)
