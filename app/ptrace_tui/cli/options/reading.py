"""From the parser's namespace to settings."""

import os
from argparse import Namespace

from ptrace_tui.cli.options.compatibility import check_options, means_every_process
from ptrace_tui.cli.options.parser import MAX_STRING_LIMIT
from ptrace_tui.cli.options.purpose import (
    format_of,
    job_of,
    wants_catches,
    wants_rows,
    wants_summary,
)
from ptrace_tui.cli.settings import (
    DEFAULT_MAX_SIZE,
    Destination,
    Job,
    RowChoice,
    Settings,
    Showing,
    Tracing,
)
from ptrace_tui.flight.plan import DEFAULT_KEEP_NS, Catching
from ptrace_tui.protocol import Recording, Request
from ptrace_tui.resources import DEMO_SESSION


def _request(options: Namespace) -> Request:
    return Request(
        command=options.command,
        run_as=options.user,
        processes=options.pid or [],
        tids=options.tid or [],
        everything=means_every_process(options),
        user=options.uid,
        cgroup=options.cgroup,
        cpus=options.cpu or [],
        excluded=options.filter_pids or [],
        inherit=not options.no_inherit,
        tree=options.tree and not options.command and not means_every_process(options),
    )


def _names_tracepoints(options: Namespace) -> bool:
    return any(":" in text for text in options.calls or ())


def _needs_only_counts(options: Namespace) -> bool:
    rows_matter = (
        *(options.with_summary, options.save, options.findings, options.report),
        *(options.filter, options.paths, options.max_events, options.stacks, options.probe),
        *(options.sched, options.sample, options.sample_rate, options.faults, options.tls),
    )
    return bool(options.summary) and not any(rows_matter) and not _names_tracepoints(options)


def _implied(options: Namespace, job: Job) -> list[str]:
    """What is recorded for the sake of an output, though it was not asked for."""
    explains = options.report == "why"
    folds = format_of(options) == "folded" and not options.stacks
    needed = {
        "--sched": explains and not options.sched,
        "--sample": (explains or folds) and not (options.sample or options.sample_rate),
        "-F": explains and not options.faults,
    }
    return [option for option, wanted in needed.items() if wanted and job is Job.PRINT]


def _faults(options: Namespace, job: Job) -> str:
    reports_them = options.report == "faults" and job is Job.PRINT
    return str(options.faults or ("all" if reports_them else ""))


def _trigger(options: Namespace) -> str:
    return " or ".join(options.trigger or ())


def _catching(options: Namespace) -> Catching | None:
    if not wants_catches(options) or not options.save:
        return None
    return Catching(
        path=options.save,
        trigger=_trigger(options),
        keep_ns=options.keep or DEFAULT_KEEP_NS,
        after_ns=options.after or 0,
        catches=1 if options.catches is None else options.catches,
        max_size=options.max_size or DEFAULT_MAX_SIZE,
        may_name_probes=bool(options.probe) or _names_tracepoints(options),
    )


def _string_limit(options: Namespace, job: Job) -> int:
    if options.string_limit is not None:
        return int(options.string_limit)
    reads_requests = options.report in ("requests", "endpoints") and job is Job.PRINT
    if options.trigger:
        from ptrace_tui.flight.trigger import parse_trigger  # slow to import

        reads_requests = any(c.filter.of_requests for c in parse_trigger(_trigger(options)))
    return MAX_STRING_LIMIT if options.tls or reads_requests else Recording.string_limit


def _recording(options: Namespace, job: Job) -> Recording:
    # In text, --max-events counts the rows that the filter lets through.
    counts_matches = (options.filter or options.paths) and job is Job.PRINT
    implied = _implied(options, job)
    return Recording(
        calls=options.calls or [],
        only_failures=options.failure,
        min_duration_ns=options.duration or 0,
        no_syscalls=options.no_syscalls,
        string_limit=_string_limit(options, job),
        tls=options.tls,
        keep_secrets=options.keep_secrets,
        stacks=options.stacks or job is Job.SNAPSHOT,
        snapshot=job is Job.SNAPSHOT,
        sched=options.sched or "--sched" in implied,
        sample=bool(options.sample or options.sample_rate) or "--sample" in implied,
        sample_rate=options.sample_rate or Recording.sample_rate,
        faults="maj" if "-F" in implied else _faults(options, job),
        implied=implied,
        on_demand=job is Job.WATCH,
        probes=options.probe or [],
        probe_everywhere=options.probe_everywhere,
        count_only=_needs_only_counts(options),
        scan=not os.environ.get("PTRACE_TUI_NO_SCAN"),
        engine="bpf" if options.engine == "auto" else options.engine,
        buffers=options.buffers,
        ring_bytes=options.mmap_pages,
        max_events=None if counts_matches else options.max_events,
        time_limit_ns=None if job is Job.SNAPSHOT else options.time_limit,
        max_size=options.max_size if options.save and not wants_catches(options) else None,
        ticks=wants_catches(options),
    )


def _inputs(options: Namespace) -> list[str]:
    if options.demo:
        return [str(DEMO_SESSION)]
    return [options.input] if options.input else options.diff or []


def _choice(options: Namespace, recording: Recording) -> RowChoice:
    saved = bool(_inputs(options))
    return RowChoice(
        filter=options.filter or "",
        paths=options.paths or [],
        paths_are_here=not saved and not options.remote,
        may_name_probes=saved or bool(options.probe) or _names_tracepoints(options),
        as_if=recording if saved else None,
        max_events=options.max_events,
        time_limit_ns=options.time_limit if saved else None,
    )


def _showing(options: Namespace) -> Showing:
    return Showing(
        rows=wants_rows(options),
        summary=wants_summary(options),
        by_thread=options.summary_mode == "thread",
        errnos=options.errno_summary,
        answers=[name for name in (options.report, options.findings and "findings") if name],
        wall_clock=options.time,
        full_constants=options.show_prefix,
        all_frames=options.all_frames,
        theme=options.theme,
    )


def _destination(options: Namespace) -> Destination:
    """A workload keeps standard output to itself, unless `-o -` asks for it."""
    path = None if options.output == "-" else options.output
    stream = 2 if options.command and not options.output else 1
    return Destination(path, stream, format_of(options), options.color)


def settings_of(options: Namespace) -> Settings:
    """Raises UsageError for options that do not go together."""
    warnings, job = check_options(options), job_of(options)
    request, recording = _request(options), _recording(options, job)
    return Settings(
        job=job,
        inputs=_inputs(options),
        save=options.save,
        tracing=Tracing(
            request, recording, options.engine, options.remote, options.max_size, _catching(options)
        ),
        choice=_choice(options, recording),
        showing=_showing(options),
        destination=_destination(options),
        probe_list=options.probe_list,
        tracepoint_list=options.tracepoint_list,
        shell=options.completion,
        warnings=warnings,
    )
