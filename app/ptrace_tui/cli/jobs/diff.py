"""--diff A B."""

from ptrace_tui.analysis.diff.comparison import compare
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.cli.filtering import filter_of
from ptrace_tui.cli.jobs.answers import terminal_width, write_lines, write_objects
from ptrace_tui.cli.jobs.destination import check_destination, open_output
from ptrace_tui.cli.settings import RowChoice, Settings
from ptrace_tui.errors import UsageError
from ptrace_tui.report.diff import diff_lines, diff_objects
from ptrace_tui.store.opening import open_session


def _scope(path: str, choice: RowChoice) -> Scope:
    session = open_session(path)
    session.keep_all()
    while session.refresh():
        pass
    if not (session.header.abi or session.header.engine):
        raise UsageError(f"{path} is cut short or damaged before its first call; record it again")
    return Scope(session, filter_of(choice, session.calls.chosen_names()))


def run_diff(settings: Settings) -> int:
    """0 if the runs are the same, 1 if they differ."""
    (first, second), to = settings.inputs, settings.destination
    check_destination(settings)
    with open_output(to) as output:
        comparison = compare(_scope(first, settings.choice), _scope(second, settings.choice))
        output.empty()
        if to.format == "json":
            write_objects(output, diff_objects(comparison))
        else:
            write_lines(to, output, diff_lines(comparison, (first, second), terminal_width(output)))
    if output.error:
        raise output.error
    return 0 if comparison.same else 1
