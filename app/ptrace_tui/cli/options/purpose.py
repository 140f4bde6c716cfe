"""What a command line is for: its one job, and what that is to show."""

import os
from argparse import Namespace

from ptrace_tui.cli.settings import Job
from ptrace_tui.report.formats import format_for

NAMED_BY_AN_OPTION = {
    "man": Job.MANUAL,
    "completion": Job.COMPLETION,
    "doctor": Job.DOCTOR,
    "serve": Job.SERVE,
    "diff": Job.DIFF,
    "probe_list": Job.PROBE_LIST,
    "tracepoint_list": Job.TRACEPOINT_LIST,
    "dry_run": Job.DRY_RUN,
}


def wants_summary(options: Namespace) -> bool:
    return any((options.summary, options.with_summary, options.errno_summary, options.summary_mode))


def wants_answers(options: Namespace) -> bool:
    return bool(options.findings or options.report)


def wants_rows(options: Namespace) -> bool:
    """Off the screen."""
    if wants_summary(options) or wants_answers(options):
        return bool(options.with_summary)
    return bool(options.output or options.format or not options.save)


def job_of(options: Namespace) -> Job:
    for name, job in NAMED_BY_AN_OPTION.items():
        if getattr(options, name):
            return job
    replays = options.input is not None or options.demo
    if options.snapshot:
        return Job.LAST_STATE if replays else Job.SNAPSHOT
    if options.save == "-" and not replays:
        return Job.STREAM
    if options.output or options.format or wants_summary(options) or wants_answers(options):
        return Job.REPLAY if replays else Job.PRINT
    if options.save and replays:
        return Job.EXTRACT
    if not options.no_tui and os.isatty(0) and os.isatty(1):
        return Job.BROWSE if replays else Job.WATCH
    if options.save:
        return Job.RECORD
    return Job.REPLAY if replays else Job.PRINT


def format_of(options: Namespace) -> str:
    return str(options.format or format_for(options.output or ""))


def wants_catches(options: Namespace) -> bool:
    return options.keep is not None or bool(options.trigger)
