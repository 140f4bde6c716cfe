"""Following a session off the screen, and writing its rows, summary and findings."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.cli.filtering import filter_of
from ptrace_tui.cli.jobs.destination import check_destination, open_output
from ptrace_tui.cli.jobs.interrupts import Interrupts
from ptrace_tui.cli.jobs.progress import Progress
from ptrace_tui.cli.jobs.supervising import IDLE_S, Supervisor, record_only
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.output import STDERR, Output, standard_error
from ptrace_tui.cli.settings import Job, RowChoice, Settings
from ptrace_tui.errors import UsageError
from ptrace_tui.query.filter import Filter
from ptrace_tui.query.requests import answered_stop
from ptrace_tui.query.selecting import Selector
from ptrace_tui.query.selection import Selection
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.report.loss import session_loss
from ptrace_tui.report.marks import marks_sentence
from ptrace_tui.report.parallel import write_rows
from ptrace_tui.report.summary import Summary
from ptrace_tui.report.text import TextWriter
from ptrace_tui.report.writer import Look
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.new_file import check_replaceable
from ptrace_tui.store.saving import Chosen, save_session
from ptrace_tui.store.source import Source
from ptrace_tui.store.stacks import settled_stop
from ptrace_tui.store.sweeping import Effort
from ptrace_tui.syscalls.qualifiers import parse_descriptors
from ptrace_tui.system.cpus import every_core
from ptrace_tui.units import counted

_READ_S, _READ_SAVED_S = 0.1, 1.5  # each turn has its own workers to start
_STRETCHES_TOGETHER = 4
_BLOCKED_NS = 10**9
_BLOCKED_BEFORE_ATTACH_NS = 5 * 10**8  # time for the collector to find what it waits on
_LOOK_AT_BLOCKED_S = 0.1


def check_output(settings: Settings) -> None:
    """Raises UsageError for a wrong filter or destination, before anything is traced."""
    filter_of(settings.choice)
    check_destination(settings)
    if settings.inputs and settings.save:
        check_replaceable(settings.save)


def _checked_filter(choice: RowChoice, source: Source) -> Filter:
    """A name that is no syscall's may be that of a probe, which only the session can tell."""
    try:
        return filter_of(choice, None if source.live else ())
    except UsageError:
        while source.session.refresh() and not source.growing():
            pass
        return filter_of(choice, source.session.calls.chosen_names())


def _dense_together(stretches: Iterable[tuple[int, Mask]]) -> Iterator[tuple[int, Mask]]:
    """Joins those that take longer to write than to find: each writing has workers to start."""
    masks: list[Mask] = []
    stop = 0
    for start, mask in stretches:
        masks, stop = [*masks, mask], start + len(mask)
        if len(masks) == _STRETCHES_TOGETHER or 2 * np.count_nonzero(mask) < len(mask):
            yield stop - sum(map(len, masks)), np.concatenate(masks)
            masks = []
    if masks:
        yield stop - sum(map(len, masks)), np.concatenate(masks)


class Printer:
    def __init__(
        self, settings: Settings, source: Source, output: Output, stops: Interrupts, **more: Any
    ) -> None:
        """`more` is for the Look."""
        self._settings, self._source, self._output, self._stops = settings, source, output, stops
        session = self._session = source.session
        choice, showing, to = settings.choice, settings.showing, settings.destination
        self._filter = _checked_filter(choice, source)
        self._selector = Selector(session, self._filter, choice.max_events, choice.time_limit_ns)
        output.empty()
        color = output.wants_color(to.color)
        look = Look(
            *(color, showing.full_constants, showing.wall_clock, showing.all_frames, showing.comms),
            parse_descriptors("read", showing.dump_reads),
            parse_descriptors("write", showing.dump_writes),
            showing.strace,
            **more,
        )
        self._writer = FORMATS[to.format].writer()(session, output, look)
        self._prints_rows = showing.rows
        self._summary = showing.summary and Summary(
            session, by_thread=showing.by_thread, errnos=showing.errnos
        )
        self._to_save = Selection(session) if settings.inputs and settings.save else None
        if self._filter.of_requests:
            session.keep_all()
        if showing.answers:
            from ptrace_tui.cli.jobs.answers import prepare_answers

            prepare_answers(showing.answers, session, self._filter)
        self._progress = Progress(wanted=output.is_file() or not showing.rows)
        self._is_piped = not (output.is_file() or os.isatty(output.descriptor))
        self._supervisor = Supervisor(settings, source, stops, self._warn)
        self._announced: set[tuple[int, int]] = set()
        self._told: set[str] = set()
        self._next_look = 0.0
        self._written = self._skipped = self._notes_told = 0

    def _warn(self, text: str) -> None:
        """What a script takes for strace's lines has nothing else in it, unless rows are lost."""
        self._progress.clear()
        among_lines = self._settings.showing.strace and self._output.descriptor == STDERR
        if not among_lines or os.isatty(STDERR):
            warn(text)

    def _write(self, numbers: NDArray[Any]) -> None:
        """While tracing goes on, the other cores are for the traced and the collector."""
        cores = 1 if self._source.growing() else every_core()
        done = 0
        with contextlib.closing(write_rows(self._writer, numbers, cores)) as progress:
            while done < len(numbers) and not (self._stops.hurry or self._output.failed):
                done = next(progress)
                self._supervisor.look(behind=True, unseen=self._is_piped)
                self._show_progress(numbers[done - 1], self._written + done)
        self._written += done
        self._skipped += len(numbers) - done

    def _share_before(self, row: int) -> float:
        start, stop, frame = self._session.file.chunk_of(row)
        offset = frame.offset + frame.size * (row - start) / max(stop - start, 1)
        return offset / os.fstat(self._session.file.descriptor).st_size

    def _show_progress(self, row: int, count: int) -> None:
        """Only once the end is known, and no workload shares the terminal."""
        if not self._source.growing() and not self._stops.workload_runs():
            self._progress.show(self._share_before(row), count)

    def _check_hurry(self) -> None:
        if self._stops.hurry and not self._source.live and not self._prints_rows:
            raise KeyboardInterrupt  # a part of a summary would mislead

    def _came_to(self, row: int) -> None:
        self._check_hurry()
        self._show_progress(row - 1, self._written if self._prints_rows else row)

    def _take_new_rows(self) -> None:
        session = self._session
        chooses = self._summary or self._prints_rows or self._settings.choice.max_events
        if not chooses and self._to_save is None:
            return  # answers look at the rows themselves
        last_chance = self._source.done or session.trimmer.crowded()
        selector = self._selector
        stop = session.stop if last_chance else settled_stop(session, selector.next)
        if self._filter.of_requests and not last_chance:
            stop = min(stop, answered_stop(session, self._source.live_ns()))
        effort = Effort(self._check_hurry, cores=int(self._source.growing()))
        only_sums = not (self._prints_rows or self._settings.choice.max_events)
        if self._summary and only_sums and self._to_save is None:
            start, selector.next = selector.next, max(selector.next, stop)
            for row in self._summary.add_matching(selector.of_rows, start, stop, effort):
                self._came_to(row)
            return
        for start, mask in _dense_together(selector.advance(stop, effort)):
            if self._summary:
                self._summary.add(start, mask)
            if self._to_save is not None:
                self._to_save.append(start, mask)
            if self._prints_rows:
                self._write(np.flatnonzero(mask) + start)
            self._came_to(start + len(mask))
            if self._is_given_up():
                return

    def _is_given_up(self) -> bool:
        """The rest of a saved session may take long to go through, and nobody is to see it."""
        if self._source.live or self._to_save is not None:
            return False
        if self._stops.hurry and self._session.resident.start:
            raise KeyboardInterrupt
        return self._output.failed

    def _announce_blocked(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _LOOK_AT_BLOCKED_S
        now = self._session.last_ns if self._session.file.unread else self._source.now_ns()
        blocked = {(row.thread.tid, row.ts_ns): row for row in self._session.unfinished()}
        self._announced &= blocked.keys()
        due = [
            row
            for key, row in blocked.items()
            if key not in self._announced
            and now - row.ts_ns
            >= (_BLOCKED_BEFORE_ATTACH_NS if row.began_before_attach else _BLOCKED_NS)
        ]
        if chosen := self._selector.blocked(due, now):
            self._announced.update((row.thread.tid, row.ts_ns) for row in chosen)
            self._writer.still_blocked(chosen)

    def _tell_notes(self) -> None:
        for note in self._session.notes[self._notes_told :]:
            if note.text not in self._told:
                self._told.add(note.text)
                self._warn(note.text)
            self._notes_told += 1

    def _follow(self) -> None:
        source, output = self._source, self._output
        while not source.done:
            is_first = not self._selector.next
            fresh = source.refresh(_READ_S if source.live or is_first else _READ_SAVED_S)
            self._take_new_rows()
            self._tell_notes()
            self._supervisor.look()
            if self._selector.full and source.growing():
                self._supervisor.reached("max-events")
            if source.arriving() and self._prints_rows:
                self._announce_blocked()
                output.notice_reader_gone()
            self._check_hurry()
            if output.failed and self._to_save is None:
                return
            if not fresh and not source.done:
                source.rest(IDLE_S)

    def _answer(self) -> None:
        from ptrace_tui.cli.jobs.answers import print_answers

        names, to = self._settings.showing.answers, self._settings.destination
        print_answers(names, self._session, self._filter, to, self._output)

    def _finish(self) -> None:
        session, writer = self._session, self._writer
        unfinished = self._selector.blocked(session.unfinished())
        if self._prints_rows:
            writer.rows(unfinished)
        self._progress.clear()
        if self._summary:
            self._summary.finish(unfinished)
            if not writer.summary(self._summary):
                TextWriter(session, standard_error(), Look()).summary(self._summary)
        if self._settings.showing.answers:
            self._answer()
        writer.finish()
        if self._skipped and not self._output.failed:
            warn(f"interrupted: {counted(self._skipped, 'row')} left unwritten")
        troubles = *session.skipped(), *session.damage(), session_loss(session)
        for text in filter(None, (writer.remark(), marks_sentence(session), *troubles)):
            warn(text)

    def _save(self, path: str, rows: Selection) -> None:
        session, unfinished = self._session, self._session.unfinished()
        why = f"--filter {self._filter.text}" if self._filter.text else "a limit on the rows"
        chosen = Chosen(rows.mask, rows.scanned, self._selector.blocked(unfinished), why)
        every_row = len(rows) == session.stop
        whole = every_row and (not self._filter.text or len(chosen.unfinished) == len(unfinished))
        save_session(session, path, None if whole else chosen)

    def run(self) -> None:
        try:
            self._follow()
            if self._settings.save and self._to_save is not None:
                self._save(self._settings.save, self._to_save)
            if not self._output.failed:
                self._finish()
        finally:
            self._progress.clear()
        if self._output.failed:
            self._supervisor.go_on_unseen(self._output.error)
        self._supervisor.wait_for_workload()
        if self._output.error:
            raise self._output.error
        if self._skipped and self._stops.hurry and not self._source.live:
            raise KeyboardInterrupt


def print_session(settings: Settings, source: Source) -> None:
    """Returns when the output is whole and any workload has ended."""
    live = settings.job is Job.PRINT
    with open_output(settings.destination, live=live) as output, contextlib.ExitStack() as stack:
        stops = Interrupts(source, output.stalled)
        source.begin(lambda: stack.enter_context(stops.handled()))
        if settings.job is Job.RECORD:
            record_only(Supervisor(settings, source, stops, warn), source)
        else:
            Printer(settings, source, output, stops).run()
