"""Where the output off the screen goes."""

import contextlib
import errno
import os
import select
import stat
import sys
import time
from collections.abc import Iterator

from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.output_file import OutputFile
from ptrace_tui.cli.settings import Destination, Job, Settings
from ptrace_tui.errors import UsageError, UserError
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.store.places import Place, lock, unlock
from ptrace_tui.system.streams import has_hung_up

_STDIN, _STDOUT, _STDERR = range(3)
_STALLED_S = 1.0


def _same_place(one: str, other: str) -> bool:
    """For files that are yet to be made."""
    try:
        with Place(one) as first, Place(other) as second:
            together = os.path.sameopenfile(first.directory, second.directory)
            return together and first.name == second.name
    except OSError:  # opening it will say why
        return False


def _same_file(one: str | int, other: str | int) -> bool:
    try:
        found = os.stat(one)
        return stat.S_ISREG(found.st_mode) and os.path.samestat(found, os.stat(other))
    except OSError:
        return isinstance(one, str) and isinstance(other, str) and _same_place(one, other)


def _require_stdout(remedy: str) -> None:
    if not sys.__stdout__:
        raise UsageError(f"standard output is closed; {remedy}")


def check_destination(settings: Settings) -> None:
    """Raises UsageError for what would fail or destroy something. Touches no file."""
    to, save = settings.destination, settings.save
    place = to.path or to.stream
    if place == _STDOUT and settings.job not in Job.RECORD | Job.EXTRACT:
        _require_stdout("give -o FILE")
    sources = [_STDIN if path == "-" else path for path in settings.inputs]
    for flag, sessions in (("-i", sources), ("-w", [save] if save else [])):
        if any(_same_file(place, session) for session in sessions):
            raise UsageError(f"the output would overwrite the session of {flag}; send it elsewhere")
    if save and any(_same_file(source, save) for source in sources):
        raise UsageError("-w would replace the session that -i reads; give it another name")
    if FORMATS[to.format].binary and not to.path:
        if os.isatty(to.stream):
            raise UsageError(f"{to.format} is binary and would garble the terminal; give -o FILE")
        if settings.tracing.request.command:
            raise UsageError(f"{to.format} cannot share a stream with the command; give -o FILE")


class Output:
    """Once a write has failed, `failed` is set and later ones do nothing."""

    def __init__(self, descriptor: int, label: str, file: OutputFile | None = None) -> None:
        self.descriptor = descriptor
        self._file = file
        self.failed = False
        self.error: UserError | None = None  # None too if the reader has merely gone
        self._label = label
        self._writing_since: float | None = None

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest and not self.failed:
            self._writing_since = time.monotonic()
            try:
                rest = rest[os.write(self.descriptor, rest) :]
            except BlockingIOError:  # the workload can change the mode of a stream that it shares
                select.select([], [self.descriptor], [])
            except OSError as error:
                self._fail(error)
        self._writing_since = None

    def _fail(self, error: OSError) -> None:
        self.failed = True
        if not isinstance(error, ConnectionError) and not has_hung_up(self.descriptor):
            kept = self._file and self._file.keeps_earlier
            result = "the earlier file is kept" if kept else "the output is incomplete"
            why = f"{error.strerror}; {result}: make room, or send it elsewhere"
            if error.errno == errno.EBADF:
                why = "it is closed, or open only for reading; send it to a file"
            self.error = UserError(f"cannot write {self._label}: {why}")

    def notice_reader_gone(self) -> None:
        """Without this, `| head` on a quiet process would last until the next row."""
        self.failed = self.failed or has_hung_up(self.descriptor)

    def stalled(self) -> bool:
        since = self._writing_since
        return since is not None and time.monotonic() - since > _STALLED_S

    def is_file(self) -> bool:
        return stat.S_ISREG(os.fstat(self.descriptor).st_mode)

    def empty(self) -> None:
        """Clears a file named by -o. That waits until there is something to replace it with."""
        if self._file:
            self._file.start()
            self.descriptor = self._file.descriptor

    def wants_color(self, when: str) -> bool:
        able = os.isatty(self.descriptor) and os.environ.get("TERM") != "dumb"
        return when == "always" or (when == "auto" and able and not os.environ.get("NO_COLOR"))


def standard_output() -> Output:
    return Output(_STDOUT, "standard output")


def standard_error() -> Output:
    return Output(_STDERR, "standard error")


@contextlib.contextmanager
def open_output(to: Destination, *, live: bool = False) -> Iterator[Output]:
    """If the run fails, an earlier file stays, and what a trace wrote goes beside it."""
    if not to.path:
        yield standard_error() if to.stream == _STDERR else standard_output()
        return
    file = OutputFile(to.path)
    output = Output(file.descriptor, to.path, file)
    ended_well = interrupted = False
    try:
        yield output
        ended_well = True
    except KeyboardInterrupt:  # one of the ways to end a trace
        ended_well, interrupted = live and not file.is_empty(), True
        raise
    finally:
        if ended_well and not output.error:
            file.keep()
        elif told := file.give_up(keep_partial=live or interrupted):
            warn(told)


@contextlib.contextmanager
def streaming() -> Iterator[None]:
    """For `-w -`. A file that the shell has opened is guarded as one that -w names is."""
    _require_stdout("give -w a file")
    if os.isatty(_STDOUT):
        raise UsageError("-w - would put a binary session on the terminal; pipe or redirect it")
    if standard_output().is_file():
        lock(_STDOUT, "standard output's file")
    try:
        yield
    finally:
        unlock(_STDOUT)
