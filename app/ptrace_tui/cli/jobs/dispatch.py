"""Doing the job. Each imports what it needs, so that none pays for the others."""

import dataclasses

from ptrace_tui.cli.jobs.destination import streaming
from ptrace_tui.cli.jobs.source import open_source, stream_session
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.settings import DEFAULT_MAX_SIZE, Job, Settings
from ptrace_tui.cli.streams import checked_printing
from ptrace_tui.shortages import require_address_space
from ptrace_tui.startup import importing

_KEPT_WHEN_PRINTING = 256 << 20


def run(settings: Settings) -> int:
    for warning in settings.warnings:
        warn(warning)
    if settings.job is not Job.COMPLETION:
        require_address_space()
    match settings.job:
        case Job.SERVE:
            from ptrace_tui.control.agent import serve

            return serve()
        case Job.DIFF:
            from ptrace_tui.cli.jobs.diff import run_diff

            return run_diff(settings)
        case Job.STRACE:
            from ptrace_tui.cli.jobs.strace import run_as_strace

            return run_as_strace(settings)
        case Job.STREAM | Job.SNAPSHOT if settings.save == "-":
            with streaming():
                return stream_session(settings.tracing)
        case Job.SNAPSHOT | Job.LAST_STATE:
            with open_source(settings, terminal=False) as source:
                from ptrace_tui.cli.jobs.snapshot import print_snapshot

                print_snapshot(settings, source)
            return 0
        case Job.RECORD if settings.tracing.catching:
            from ptrace_tui.cli.jobs.catching import catch_unseen

            return catch_unseen(settings, settings.tracing.catching)
        case Job.WATCH | Job.BROWSE:
            return _show(settings)
        case Job.RECORD | Job.PRINT | Job.EXTRACT | Job.REPLAY:
            return _print(settings)
    with checked_printing():
        return _describe(settings)


def _describe(settings: Settings) -> int:
    job = settings.job
    if job is Job.DOCTOR:
        from ptrace_tui.cli.jobs.doctor import run_doctor

        return run_doctor()
    if job in Job.PROBE_LIST | Job.DRY_RUN:
        from ptrace_tui.cli.jobs.probes import describe_probes

        return describe_probes(settings.tracing, settings.probe_list)
    if settings.tracepoint_list:
        from ptrace_tui.cli.jobs.tracepoints import list_tracepoints

        return list_tracepoints(settings.tracepoint_list)
    from ptrace_tui.cli.options.manual import completion_script, man_page

    print(completion_script(settings.shell) if settings.shell else man_page(), end="")
    return 0


def _show(settings: Settings) -> int:
    if not settings.inputs and not settings.tracing.request.label:
        from ptrace_tui.tui.picker.app import pick_process

        request = settings.tracing.request
        pids, tree = pick_process(settings.showing.theme, tree=request.tree)
        if not pids:
            return 0
        request = dataclasses.replace(request, processes=list(map(str, pids)), tree=tree)
        tracing = dataclasses.replace(settings.tracing, request=request)
        settings = dataclasses.replace(settings, tracing=tracing)
    if catching := settings.tracing.catching:
        from ptrace_tui.cli.jobs.catching import catch_on_the_screen

        return catch_on_the_screen(settings, catching)
    with open_source(settings, terminal=True) as source:
        with importing():
            from ptrace_tui.cli.jobs.screen import run_screen

        if source.live and not settings.save:
            source.session.trimmer.limit = settings.tracing.max_size or DEFAULT_MAX_SIZE
        run_screen(settings, source)
    return source.exit_status()


def _print(settings: Settings) -> int:
    with open_source(settings, terminal=False) as source:
        with importing():
            from ptrace_tui.cli.jobs.printing import check_output, print_session

        check_output(settings)
        if source.live and not settings.save:
            trimmer = source.session.trimmer
            trimmer.quiet = not settings.showing.answers  # these look back at rows
            default = _KEPT_WHEN_PRINTING if trimmer.quiet else DEFAULT_MAX_SIZE
            trimmer.limit = settings.tracing.max_size or default
        print_session(settings, source)
    return source.exit_status()
