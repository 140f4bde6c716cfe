"""--diff A B."""

from argparse import Namespace

from ptrace_tui.analysis.diff.comparison import compare
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.cli.answers import terminal_width, write_lines, write_objects
from ptrace_tui.cli.filtering import filter_of
from ptrace_tui.cli.output import check_destination, format_of, open_output
from ptrace_tui.errors import UsageError
from ptrace_tui.report.diff import diff_lines, diff_objects
from ptrace_tui.store.opening import open_session


def _scope(as_input: Namespace) -> Scope:
    path = as_input.input
    session = open_session(path)
    while session.refresh():
        pass
    if not session.header.abi:
        raise UsageError(f"{path} is cut short or damaged before its first call; record it again")
    chosen = filter_of(as_input, session.calls.probe_names.values())
    return Scope(session, chosen if chosen.text else None)


def run_diff(options: Namespace) -> int:
    """0 if the runs are the same, 1 if they differ."""
    first, second = options.diff
    inputs = [Namespace(**vars(options) | {"input": path}) for path in options.diff]
    for as_input in inputs:
        check_destination(as_input)
    with open_output(options) as output:
        comparison = compare(*map(_scope, inputs))
        output.empty()
        if format_of(options) == "json":
            write_objects(output, diff_objects(comparison))
        else:
            write_lines(
                options, output, diff_lines(comparison, (first, second), terminal_width(output))
            )
    if output.error:
        raise output.error
    return 0 if comparison.same else 1
