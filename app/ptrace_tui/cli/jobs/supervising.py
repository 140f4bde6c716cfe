"""Telling the user, off the screen, why we have not ended yet."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable

from ptrace_tui.cli.jobs.interrupts import Interrupts
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Settings
from ptrace_tui.errors import UserError
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.reader import FrameReader
from ptrace_tui.format.records import End, Note
from ptrace_tui.live import Trace
from ptrace_tui.report.loss import loss_sentence
from ptrace_tui.store.source import Source
from ptrace_tui.units import counted

IDLE_S, _UNSEEN_S = 0.02, 0.1
_GRACE_S = 1.0  # for a collector to see that all have exited, or a workload to end by itself
_LIMITS = "max-events", "time-limit", "max-size"


class Supervisor:
    def __init__(
        self, settings: Settings, source: Source, stops: Interrupts, say: Callable[[str], None]
    ) -> None:
        self._source, self._stops, self._say = source, stops, say
        recording = settings.tracing.recording
        self._save = settings.save
        self._stacks = recording.stacks or recording.sample or recording.faults
        self._command = next(iter(settings.tracing.request.command), "")
        self._since: dict[str, float] = {}
        self._said: set[str] = set()
        self._limit = ""
        self._asked = self._children_remain = False

    def _lasted(self, state: str) -> bool:
        return time.monotonic() - self._since.setdefault(state, time.monotonic()) >= _GRACE_S

    def _once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    def _has_children(self) -> bool:
        """The collector has to say so, since it may only be slow to end. We do not wait for it."""

        def ask(trace: Trace) -> None:
            with contextlib.suppress(UserError):  # it has ended
                self._children_remain = trace.collector.ask({"order": "orphans"})["orphans"]
                self._asked = self._children_remain  # one that is behind may not know yet

        trace = self._source.trace
        if trace and not self._asked and not trace.collector.is_stopped():  # asking would wake it
            self._asked = True
            threading.Thread(target=ask, args=[trace], daemon=True).start()
        return self._children_remain

    def reached(self, limit: str) -> None:
        self._limit = limit
        self._stops.stop()

    def look(self, *, behind: bool = False, unseen: bool = False) -> None:
        """`behind` says that rows wait to be written, and `unseen` that nothing shows it."""
        stops = self._stops
        runs = stops.workload_runs()
        if stops.stopping and behind and not self._limit and self._lasted("stopping"):
            self._once("detached; writing the remaining rows (Ctrl+C skips them)")
        if not stops.workload or stops.stopping or runs:
            return
        if unseen and not self._source.growing() and self._lasted("ended") and sys.stderr.isatty():
            self._once(f"{self._command} has exited; writing the remaining rows")
        if self._source.growing() and not self._source.session.end and self._lasted("orphans"):
            if stops.terminated:
                stops.stop()
            elif self._has_children():
                self._once(f"{self._command} has exited; tracing its children until Ctrl+C")
            elif self._stacks and self._lasted("stacks"):  # they can take seconds
                self._once(f"{self._command} has exited; waiting for stacks")

    def go_on_unseen(self, error: UserError | None) -> None:
        """The output has failed. A recording that was asked for is not cut short by that."""
        self._stops.cut_off = True
        if not (self._source.live and self._save and (self._command or error)):
            self._stops.stop()
        elif error and self._source.growing():
            self._say(f"the output has failed; the recording goes on in {self._save}")
        while self._source.growing():
            time.sleep(IDLE_S)

    def wait_for_workload(self) -> None:
        end = self._source.session.end
        limit = self._limit or (end.reason if end and end.reason in _LIMITS else "")
        while self._stops.workload_runs():
            if self._stops.hurry:
                raise KeyboardInterrupt
            if self._lasted("waiting"):
                why = f" at --{limit}" if limit else ""
                self._once(f"tracing has stopped{why}; waiting for {self._command} to end")
            time.sleep(IDLE_S)


def record_only(supervisor: Supervisor, source: Source) -> None:
    """For -w alone: reads the notes and the end of the session, and none of its rows."""
    session, descriptor = source.session, source.session.file.descriptor
    reader, growing = FrameReader(descriptor), True
    while growing:
        growing = source.growing()
        for frame in reader.frames():
            with contextlib.suppress(Damaged):
                if frame.kind == Note.KIND:
                    for note in session.file.read.records(frame, Note):
                        warn(note.text)
                elif frame.kind == End.KIND:
                    session.end = next(iter(session.file.read.records(frame, End)), None)
        supervisor.look()
        if growing:
            source.rest(_UNSEEN_S)
    end = session.end
    if end and (loss := loss_sentence(end.lost_calls, end.lost_other)):
        warn(loss)
    if end and sys.stderr.isatty():
        warn(f"saved {counted(end.rows, 'row')}; open them with -i {session.file.label}")
    supervisor.wait_for_workload()
