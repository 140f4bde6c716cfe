"""--snapshot: taking one, or opening a session, and printing where every thread stands."""

import time

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.snapshot.picture import take_picture
from ptrace_tui.cli.jobs.answers import write_lines, write_objects
from ptrace_tui.cli.jobs.destination import check_destination, open_output
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import Settings
from ptrace_tui.report.loss import session_loss
from ptrace_tui.report.snapshot.lines import snapshot_lines
from ptrace_tui.report.snapshot.objects import snapshot_objects
from ptrace_tui.report.writer import Look
from ptrace_tui.store.source import Source

_IDLE_S = 0.005


def _read_to_the_end(source: Source) -> None:
    source.begin()
    while not source.done:
        if not source.refresh():
            time.sleep(_IDLE_S)
    if source.trace:
        source.trace.collector.check()


def print_snapshot(settings: Settings, source: Source) -> None:
    session, showing, to = source.session, settings.showing, settings.destination
    check_destination(settings)
    with open_output(to) as output:
        _read_to_the_end(source)
        picture = take_picture(Scope(session), every_frame=showing.all_frames)
        output.empty()
        if to.format == "json":
            write_objects(output, snapshot_objects(session, picture))
        else:
            look = Look(full_constants=showing.full_constants, all_frames=showing.all_frames)
            write_lines(to, output, snapshot_lines(session, picture, look))
        notes = dict.fromkeys(note.text for note in session.notes)
        for text in filter(
            None, (*notes, *session.skipped(), *session.damage(), session_loss(session))
        ):
            warn(text)
        if output.error:
            raise output.error
