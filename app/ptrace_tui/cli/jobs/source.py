"""From settings to a session: a saved one, or one that a new trace writes.

Nothing here imports numpy, pyarrow or the table of calls before the collector has started, so
that the two overlap.
"""

import contextlib
import dataclasses
import shutil
import signal
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ptrace_tui.cli.jobs.engine import choose_engine
from ptrace_tui.cli.jobs.progress import CompileProgress
from ptrace_tui.cli.jobs.session_file import SessionFile
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Settings, Tracing
from ptrace_tui.control.request import resolve
from ptrace_tui.control.terminals import descriptors_on, open_pty
from ptrace_tui.control.trace import LocalTrace
from ptrace_tui.live import Trace
from ptrace_tui.startup import importing
from ptrace_tui.tui.sizes import pty_size

if TYPE_CHECKING:
    from ptrace_tui.store.source import Source

_IN_A_HURRY_S = 1


@contextlib.contextmanager
def start_trace(
    tracing: Tracing, session_fd: int, *, terminal: bool = False, stdout: int = 1
) -> Iterator[Trace]:
    request, recording = tracing.request, tracing.recording
    if recording.calls:
        from ptrace_tui.syscalls.selection import parse_call_set

        parse_call_set(recording.calls)  # a mistake shows before anything starts
    size = pty_size(*shutil.get_terminal_size()) if terminal and request.command else None
    trace: Trace
    if tracing.remote:
        from ptrace_tui.control.remote import RemoteTrace

        trace = RemoteTrace(
            tracing.remote, request, recording, session_fd, size=size, stdout=stdout
        )
    else:
        target = resolve(request)
        engine = choose_engine(tracing.engine, target, recording)
        recording = dataclasses.replace(recording, engine=engine)
        streams = {1: stdout} if stdout != 1 else None
        pty = open_pty(size, descriptors_on(0, 1)) if size else None
        trace = LocalTrace(target, recording, session_fd, pty=pty, streams=streams)
    trace.collector.while_compiling = CompileProgress().show
    if recording.tls and not terminal:  # the screen has its own way to say so
        secrets = "secrets are kept" if recording.keep_secrets else "known secrets are masked"
        warn(f"recording the plain text of TLS connections; {secrets}")
    patience = None
    try:
        yield trace
    except KeyboardInterrupt:
        patience = _IN_A_HURRY_S
        raise
    finally:
        trace.close(patience)
    trace.collector.check()


@contextlib.contextmanager
def open_source(settings: Settings, *, terminal: bool) -> Iterator["Source"]:
    """The collector starts at once, and compiles until `Source.begin` waits for it."""
    if settings.inputs:
        from ptrace_tui.store.opening import open_input

        source = open_input(settings.inputs[0], follows=terminal)
        source.session.most_frames = settings.showing.most_frames
        yield source
        return
    label = settings.save or settings.tracing.request.label
    with (
        SessionFile(settings.save) as file,
        start_trace(settings.tracing, file.descriptor, terminal=terminal) as trace,
    ):
        with importing():
            from ptrace_tui.store.session import Session
            from ptrace_tui.store.source import Source

        session = Session(file.descriptor, label)
        session.most_frames = settings.showing.most_frames
        yield Source(session, trace, partial(file.begin, trace))


def stream_session(tracing: Tracing) -> int:
    """`-w -`: the session goes to standard output, and a workload's output to standard error."""
    with start_trace(tracing, 1, stdout=2) as trace:

        def take_signals() -> None:
            signal.signal(signal.SIGINT, lambda *_: trace.interrupt())

        trace.begin(take_signals)
        trace.collector.wait()
        trace.collector.check()
        return trace.workload.wait() if trace.workload else 0
