"""From options to what the collector records."""

import os
from argparse import Namespace

from ptrace_tui.cli.purpose import Job, job_of
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.selection import parse_call_set


def _needs_only_counts(options: Namespace) -> bool:
    rows_matter = (
        *(options.with_summary, options.save, options.findings, options.report),
        *(options.filter, options.paths, options.max_events, options.stacks, options.probe),
    )
    return bool(options.summary) and not any(rows_matter)


def recording_of(options: Namespace) -> Recording:
    if options.calls:
        parse_call_set(options.calls)  # a mistake shows before anything starts
    # In text, --max-events counts the rows that the filter lets through.
    counts_matches = (options.filter or options.paths) and job_of(options) is Job.PRINT
    return Recording(
        calls=options.calls or [],
        only_failures=options.failure,
        min_duration_ns=options.duration or 0,
        no_syscalls=options.no_syscalls,
        string_limit=Recording.string_limit
        if options.string_limit is None
        else options.string_limit,
        keep_secrets=options.keep_secrets,
        stacks=options.stacks,
        probes=options.probe or [],
        probe_everywhere=options.probe_everywhere,
        count_only=_needs_only_counts(options),
        scan=not os.environ.get("PTRACE_TUI_NO_SCAN"),
        engine="bpf" if options.engine == "auto" else options.engine,
        buffers=options.buffers,
        ring_bytes=options.mmap_pages,
        max_events=None if counts_matches else options.max_events,
        time_limit_ns=options.time_limit,
        max_size=options.max_size if options.save else None,
    )
