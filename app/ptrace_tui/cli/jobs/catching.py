"""--keep and --trigger: a trace that goes through the flight recorder."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Callable, Iterator

import pyarrow as pa

from ptrace_tui.cli.jobs.interrupts import Interrupts
from ptrace_tui.cli.jobs.source import start_trace
from ptrace_tui.cli.jobs.supervising import IDLE_S, Supervisor
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Settings
from ptrace_tui.flight.catch_files import CatchFiles
from ptrace_tui.flight.memory import new_session
from ptrace_tui.flight.plan import Catching
from ptrace_tui.flight.possible import check_possible
from ptrace_tui.flight.recorder import FlightRecorder
from ptrace_tui.flight.trigger import Condition, parse_trigger
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.session import Session
from ptrace_tui.store.source import Source
from ptrace_tui.units import format_duration

_KEPT_FOR_THE_SCREEN = 256 << 20
_OF_TIME_ALONE = {"dur", "dur_ns", "blocked", "pid", "tid", "comm"}


def _checked_conditions(settings: Settings, catching: Catching) -> list[Condition]:
    conditions = parse_trigger(catching.trigger, None if catching.may_name_probes else ())
    check_possible(conditions, settings.tracing.recording)
    CatchFiles(catching).check()
    for condition in conditions:
        narrowed = re.search(r"(?i)failed|crash|%|<", condition.text)
        takes_any_call = condition.filter.fields <= _OF_TIME_ALONE and not narrowed
        if condition.tests_blocked and takes_any_call and not settings.tracing.recording.calls:
            warn(f"{condition.text} fires on idle waits too; to leave them out, add: and not idle")
    return conditions


@contextlib.contextmanager
def _flight(
    settings: Settings, catching: Catching, *, terminal: bool
) -> Iterator[tuple[Source, FlightRecorder]]:
    """Off the screen, the source's session stays empty."""
    conditions, label = _checked_conditions(settings, catching), settings.tracing.request.label
    session = Session(NewFile(None).descriptor, label) if terminal else new_session([])
    session.trimmer.limit, session.trimmer.quiet = _KEPT_FOR_THE_SCREEN, True
    shown = session.file.descriptor if terminal else None
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own keeps what each thread has freed
    with FlightRecorder(catching, conditions, warn, shown) as recorder:
        signal.signal(signal.SIGUSR1, lambda *_: recorder.catch())
        with start_trace(settings.tracing, recorder.descriptor, terminal=terminal) as trace:

            def begin(take_signals: Callable[[], object]) -> None:
                def when_ready() -> None:
                    take_signals()
                    recorder.start(trace.collector)

                trace.begin(when_ready)

            source = Source(session, trace, begin, recorder)
            source.catch = recorder.catch
            yield source, recorder


def catch_on_the_screen(settings: Settings, catching: Catching) -> int:
    with _flight(settings, catching, terminal=True) as (source, _):
        from ptrace_tui.cli.jobs.screen import run_screen

        run_screen(settings, source)
    return source.exit_status()


def catch_unseen(settings: Settings, catching: Catching) -> int:
    with (
        _flight(settings, catching, terminal=False) as (source, recorder),
        contextlib.ExitStack() as stack,
    ):
        stops = Interrupts(source, stalled=lambda: False)
        source.begin(lambda: stack.enter_context(stops.handled()))
        keep = format_duration(catching.keep_ns)
        warn(f"holding the last {keep}; kill -USR1 {os.getpid()} saves a catch by hand")
        supervisor = Supervisor(settings, source, stops, warn)
        while recorder.running:
            supervisor.look()
            time.sleep(IDLE_S)
        if recorder.stop_reason:
            supervisor.reached(recorder.stop_reason)
        supervisor.wait_for_workload()
    return source.exit_status()
