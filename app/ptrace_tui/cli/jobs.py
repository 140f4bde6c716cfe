"""Doing the job. Each imports what it needs, so that none pays for the others."""

from argparse import Namespace

from ptrace_tui.cli.compatibility import check_options, names_a_target
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.output import streaming
from ptrace_tui.cli.purpose import Job, job_of, wants_answers
from ptrace_tui.cli.source import open_source, stream_session
from ptrace_tui.cli.streams import checked_printing
from ptrace_tui.shortages import require_address_space

DEFAULT_MAX_SIZE = 2 << 30
_KEPT_WHEN_PRINTING = 256 << 20


def run(options: Namespace) -> int:
    for warning in check_options(options):
        warn(warning)
    job = job_of(options)
    if job is not Job.COMPLETION:
        require_address_space()
    if options.demo:
        from ptrace_tui.cli.demo import DEMO_SESSION

        options.input = str(DEMO_SESSION)
    match job:
        case Job.SERVE:
            from ptrace_tui.control.agent import serve

            return serve()
        case Job.DIFF:
            from ptrace_tui.cli.diff import run_diff

            return run_diff(options)
        case Job.STREAM:
            with streaming():
                return stream_session(options)
        case Job.WATCH | Job.BROWSE:
            return _show(options)
        case Job.RECORD | Job.PRINT | Job.EXTRACT | Job.REPLAY:
            return _print(options)
    with checked_printing():
        return _describe(options, job)


def _describe(options: Namespace, job: Job) -> int:
    if job is Job.DOCTOR:
        from ptrace_tui.cli.doctor import run_doctor

        return run_doctor()
    if job in Job.PROBE_LIST | Job.DRY_RUN:
        from ptrace_tui.cli.probes import describe_probes

        return describe_probes(options)
    from ptrace_tui.cli.manual import completion_script, man_page

    print(man_page() if job is Job.MANUAL else completion_script(options.completion), end="")
    return 0


def _show(options: Namespace) -> int:
    if options.input is None and not names_a_target(options):
        from ptrace_tui.tui.picker.app import pick_process

        if not (pids := pick_process(theme=options.theme)):
            return 0
        options.pid = list(map(str, pids))
    with open_source(options, terminal=True) as source:
        from ptrace_tui.cli.screen import run_screen

        if source.live and not options.save:
            source.session.trimmer.limit = options.max_size or DEFAULT_MAX_SIZE
        run_screen(options, source)
    return source.exit_status()


def _print(options: Namespace) -> int:
    with open_source(options, terminal=False) as source:
        from ptrace_tui.cli.printing import check_output, print_session

        check_output(options)
        if source.live and not options.save:
            trimmer = source.session.trimmer
            trimmer.quiet = not wants_answers(options)  # these look back at rows
            default = _KEPT_WHEN_PRINTING if trimmer.quiet else DEFAULT_MAX_SIZE
            trimmer.limit = options.max_size or default
        print_session(options, source)
    return source.exit_status()
