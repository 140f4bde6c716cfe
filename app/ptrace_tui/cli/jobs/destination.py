"""Checking and opening the place where the output off the screen goes."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator

from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.output import STDERR, STDIN, STDOUT, Output, standard_error, standard_output
from ptrace_tui.cli.output_file import OutputFile
from ptrace_tui.cli.settings import Destination, Job, Settings
from ptrace_tui.errors import UsageError
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.store.places import Place, lock, unlock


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
    if place == STDOUT and settings.job not in Job.RECORD | Job.EXTRACT:
        _require_stdout("give -o FILE")
    sources = [STDIN if path == "-" else path for path in settings.inputs]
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


@contextlib.contextmanager
def open_output(to: Destination, *, live: bool = False) -> Iterator[Output]:
    """If the run fails, an earlier file stays, and what a trace wrote goes beside it."""
    if not to.path:
        yield standard_error() if to.stream == STDERR else standard_output()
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
    if os.isatty(STDOUT):
        raise UsageError("-w - would put a binary session on the terminal; pipe or redirect it")
    if standard_output().is_file():
        lock(STDOUT, "standard output's file")
    try:
        yield
    finally:
        unlock(STDOUT)
