"""From the parser's namespace to settings."""

import os
from argparse import Namespace

from ptrace_tui.cli.options.compatibility import check_options, means_every_process
from ptrace_tui.cli.options.purpose import (
    format_of,
    job_of,
    wants_catches,
    wants_rows,
    wants_summary,
)
from ptrace_tui.cli.options.values import MAX_STRING_LIMIT
from ptrace_tui.cli.paths import spellings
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
        environment=options.env or [],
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


def _wants_stacks(options: Namespace) -> bool:
    return bool(options.stacks or options.call_graph or options.max_stack)


def _is_narrowed(options: Namespace) -> bool:
    """After recording."""
    return any((options.filter, options.paths, options.successful, options.status, options.signal))


def _engine(options: Namespace) -> str:
    return "ptrace" if options.inject else str(options.engine)


def _needs_only_counts(options: Namespace) -> bool:
    rows_matter = (
        *(options.with_summary, options.save, options.findings, options.report),
        *(_is_narrowed(options), options.max_events, _wants_stacks(options), options.probe),
        *(options.delay, options.inject),
        *(options.sched, options.sample, options.sample_rate, options.faults, options.tls),
    )
    return bool(options.summary) and not any(rows_matter) and not _names_tracepoints(options)


def _implied(options: Namespace, job: Job) -> list[str]:
    """What is recorded for the sake of an output, though it was not asked for."""
    explains = options.report == "why"
    folds = format_of(options) == "folded" and not _wants_stacks(options)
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
    wants_all = options.tls or reads_requests or options.read or options.write
    return MAX_STRING_LIMIT if wants_all else Recording.string_limit


def _recording(options: Namespace, job: Job) -> Recording:
    # In text, --max-events counts the rows that the filter lets through.
    counts_matches = _is_narrowed(options) and job is Job.PRINT
    implied = _implied(options, job)
    return Recording(
        calls=options.calls or [],
        only_failures=options.failure,
        min_duration_ns=options.duration or 0,
        no_syscalls=options.no_syscalls,
        delay_ns=options.delay or 0,
        inject=options.inject or [],
        inject_paths=spellings(options.paths or [], are_here=False) if options.inject else [],
        string_limit=_string_limit(options, job),
        tls=options.tls,
        keep_secrets=options.keep_secrets,
        stacks=_wants_stacks(options) or job is Job.SNAPSHOT,
        snapshot=job is Job.SNAPSHOT,
        sched=options.sched or "--sched" in implied,
        sample=bool(options.sample or options.sample_rate) or "--sample" in implied,
        sample_rate=options.sample_rate or Recording.sample_rate,
        faults="maj" if "-F" in implied else _faults(options, job),
        implied=implied,
        on_demand=job is Job.WATCH,
        unwatched=job is Job.RECORD and not wants_catches(options),
        probes=options.probe or [],
        probe_everywhere=options.probe_everywhere,
        count_only=_needs_only_counts(options),
        scan=not os.environ.get("PTRACE_TUI_NO_SCAN"),
        engine="bpf" if _engine(options) == "auto" else _engine(options),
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
        statuses="successful" if options.successful else options.status or "",
        signals=options.signal or "",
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
        comms=not options.no_comm,
        most_frames=options.max_stack,
        dump_reads=options.read or "none",
        dump_writes=options.write or "none",
    )


def _destination(options: Namespace) -> Destination:
    """A workload keeps standard output to itself, unless `-o -` asks for it."""
    path = None if options.output == "-" else options.output
    stream = 2 if options.command and not options.output else 1
    return Destination(path, stream, format_of(options), options.color)


def _check_sets(options: Namespace) -> None:
    """So that a mistake shows before anything starts."""
    if not any((options.inject, options.status, options.signal, options.read, options.write)):
        return
    from ptrace_tui.syscalls.injection import parse_injection  # slow to import
    from ptrace_tui.syscalls.qualifiers import parse_descriptors, parse_signals, parse_statuses

    for text in options.inject or ():
        parse_injection(text)
    parse_statuses(options.status or "all")
    parse_signals(options.signal or "all")
    parse_descriptors("read", options.read or "all")
    parse_descriptors("write", options.write or "all")


def settings_of(options: Namespace) -> Settings:
    """Raises UsageError for options that do not go together."""
    warnings, job = check_options(options), job_of(options)
    _check_sets(options)
    request, recording = _request(options), _recording(options, job)
    return Settings(
        job=job,
        inputs=_inputs(options),
        save=options.save,
        tracing=Tracing(
            request,
            recording,
            _engine(options),
            options.remote,
            options.max_size,
            _catching(options),
        ),
        choice=_choice(options, recording),
        showing=_showing(options),
        destination=_destination(options),
        probe_list=options.probe_list,
        tracepoint_list=options.tracepoint_list,
        shell=options.completion,
        warnings=warnings,
    )
