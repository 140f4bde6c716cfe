"""Filling a scratch session from a log of strace, here or in a process of its own."""

import contextlib
import gc
import os
import signal
import stat
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NoReturn

from ptrace_tui.errors import UserError
from ptrace_tui.logs.conversion import Conversion
from ptrace_tui.logs.growing import followed_blocks, has_a_writer, present_blocks
from ptrace_tui.logs.separate import convert_separate
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.store.feed import Feed
from ptrace_tui.system.streams import readable, write_all


class _Stopped(Exception):
    pass


def _is_a_file(feed: Feed) -> bool:
    return stat.S_ISREG(os.fstat(feed.descriptor).st_mode)


class Log:
    """One file or pipe, whose feed it takes over; or the files of -ff."""

    def __init__(self, label: str, source: Feed | dict[int, str]) -> None:
        self._label, self._source = label, source
        self._conversion: Conversion | None = None

    def stop(self) -> None:
        """For a signal's handler."""
        if not self._conversion:
            raise _Stopped
        self._conversion.stopped = True

    def close(self) -> None:
        if isinstance(self._source, Feed):
            self._source.close()

    def is_at_rest(self) -> bool:
        feed = self._source
        if not isinstance(feed, Feed) or feed.compressed:
            return True
        return _is_a_file(feed) and not has_a_writer(feed.descriptor)

    def _blocks(self, feed: Feed, conversion: Conversion, follows: bool) -> Iterator[bytes]:
        descriptor, story = feed.descriptor, conversion.story
        if feed.compressed or not _is_a_file(feed):
            yield from feed.blocks()
        elif follows:
            yield from followed_blocks(
                descriptor, lambda: bool(story.family.first) and not story.family.tasks
            )
        else:
            yield from present_blocks(descriptor)
            if has_a_writer(descriptor):
                yield b""
                conversion.notes.append(
                    f"{self._label} is still being written, and was read to its present end; the "
                    "screen follows it, as does: tail -n +1 -f LOG | ptrace-tui -i -"
                )
        conversion.notes += filter(None, [feed.problem])

    def convert(self, session: int, *, follows: bool = False, parent: int = 0) -> str | None:
        """Says why, if the session is not whole."""

        def write(data: bytes) -> None:
            if parent and os.getppid() != parent:
                raise _Stopped
            write_all(session, data)

        source = self._source
        conversion = self._conversion = Conversion(write, one_file=isinstance(source, Feed))
        try:
            if isinstance(source, Feed):
                conversion.convert(self._blocks(source, conversion, follows))
            else:
                convert_separate(source, conversion)
        except OSError as error:
            where = error.filename or "its temporary copy, for which you can set TMPDIR"
            return f"only part of {self._label} was read: {error.strerror} ({where})"
        except UserError as error:
            return str(error)
        finally:
            self.close()
        return None


class LogFeed:
    """A process converts the log, so that showing it has a core to itself."""

    def __init__(self, log: Log, session: int, *, follows: bool) -> None:
        self.problem: str | None = None
        self._said, theirs = os.pipe()
        parent = os.getpid()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._pid = os.fork()
        if not self._pid:
            _serve(log, partial(log.convert, session, follows=follows, parent=parent), theirs)
        os.close(theirs)
        log.close()
        self._stopped = False

    @property
    def running(self) -> bool:
        if self._pid and readable([self._said], 0):
            said = os.read(self._said, 4096).decode(errors="replace")
            os.close(self._said)
            with contextlib.suppress(ChildProcessError):
                killed = os.waitpid(self._pid, 0)[1] and not self._stopped
                self.problem = said or ("reading the log was cut short" if killed else None)
            self._pid = 0
        return bool(self._pid)

    def stop(self) -> None:
        self._stopped = True
        if self._pid:
            os.kill(self._pid, signal.SIGTERM)


def _serve(log: Log, convert: Callable[[], str | None], said: int) -> NoReturn:
    try:
        gc.freeze()
        gc.disable()  # it makes many objects, and no cycles
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what that means
        signal.signal(signal.SIGTERM, lambda *_: log.stop())
        os.closerange(1, 3)  # so that whoever reads the parent's output sees its end
        os.write(said, (convert() or "").encode(errors="replace"))
    except _Stopped:
        pass
    except Exception as error:
        os.write(said, (shortage_behind(error) or f"reading the log failed: {error!r}").encode())
    finally:
        os._exit(0)
