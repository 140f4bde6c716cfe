"""Which options go together. No option is ignored in silence.

One that cannot have its effect is refused. If it only sets a look or tunes the engine, as an alias
might for every run, the result is still what was asked for: then a warning is enough.
"""

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.cli.options.habits import ANSWERS, STRACE_I, check_input
from ptrace_tui.cli.options.purpose import (
    NAMED_BY_AN_OPTION,
    format_of,
    job_of,
    wants_answers,
    wants_catches,
    wants_rows,
    wants_summary,
)
from ptrace_tui.cli.settings import Job
from ptrace_tui.errors import UsageError
from ptrace_tui.report.formats import FORMATS

_NONE = Job(0)
_ANY = ~_NONE
_TRACES = Job.STREAM | Job.RECORD | Job.WATCH | Job.PRINT
_OPENS = Job.EXTRACT | Job.BROWSE | Job.REPLAY
_SCREEN = Job.WATCH | Job.BROWSE
_PRINTS = Job.PRINT | Job.REPLAY
_READS_ROWS = _OPENS | Job.WATCH | Job.PRINT | Job.DIFF
_SNAPSHOTS = Job.SNAPSHOT | Job.LAST_STATE
_FINDS_PROBES = Job.PROBE_LIST | Job.DRY_RUN
# --dry-run is added to a command line that would trace, and sets the rest of it aside.
_DRY = Job.DRY_RUN


class Use(NamedTuple):
    options: str  # by the names that the parser gives them
    works: Job
    warns: Job = _NONE  # in every other job, they are refused


_USES = (
    Use("command", _TRACES | _FINDS_PROBES),
    Use("pid tid tree filter_pids", _TRACES | _FINDS_PROBES | Job.SNAPSHOT),
    Use("all", _TRACES, _FINDS_PROBES),
    Use("uid cgroup cpu no_inherit user max_size buffers mmap_pages", _TRACES, _DRY),
    Use("env inject", _TRACES, _DRY),
    Use("string_limit keep_secrets stacks call_graph", _TRACES | Job.SNAPSHOT, _DRY),
    Use("max_stack", _TRACES | _SNAPSHOTS | Job.BROWSE | Job.REPLAY, _ANY),
    Use("sched sample sample_rate faults probe_everywhere tls", _TRACES, _DRY),
    Use("keep trigger after catches", _TRACES, _DRY),
    Use("remote", _TRACES | Job.SNAPSHOT),
    Use("input demo", _OPENS | Job.LAST_STATE),
    Use("snapshot", _SNAPSHOTS),
    Use("ignored color no_tui", _ANY),  # strace's -f and -y ask for what is always done
    Use("calls failure duration no_syscalls delay", _TRACES | _READS_ROWS, _DRY),
    Use("probe", _TRACES | Job.DRY_RUN),
    Use("filter paths successful status signal", _READS_ROWS, _DRY),
    Use("read write no_comm", _PRINTS, _ANY),
    Use("time", _SCREEN | _PRINTS, _ANY),
    Use("show_prefix all_frames", _SCREEN | _PRINTS | _SNAPSHOTS, _ANY),
    Use("theme", _SCREEN, _ANY),
    Use("save", _TRACES | _OPENS | Job.SNAPSHOT, _DRY),
    Use("output format", _PRINTS | Job.DIFF | _SNAPSHOTS),
    Use("summary with_summary errno_summary summary_mode findings report", _PRINTS, _DRY),
    Use("max_events", _TRACES | Job.EXTRACT | Job.REPLAY, _DRY),
    Use("time_limit", _TRACES | Job.EXTRACT | Job.REPLAY, _DRY | Job.SNAPSHOT),
    Use("engine", _TRACES | Job.SNAPSHOT, _ANY),
    *(Use(name, job) for name, job in NAMED_BY_AN_OPTION.items()),
)
USES = {name: use for use in _USES for name in use.options.split()}

_OPENS_A_SESSION = "{input} opens a recorded session"
_AMONG_ITS_ROWS = "choose among its rows with --filter"
_DROP = "leave out one of them"
# What a job does, and the remedy for an option that has no place in it.
_JOBS = {
    Job.MANUAL: ("--man prints the man page", _DROP),
    Job.COMPLETION: ("--completion prints a script", _DROP),
    Job.DOCTOR: ("--doctor checks this machine", _DROP),
    Job.SERVE: ("--serve is the far end of --remote", _DROP),
    Job.DIFF: ("--diff compares two saved sessions", _DROP),
    Job.PROBE_LIST: ("--probe-list lists functions in this machine's files", _DROP),
    Job.TRACEPOINT_LIST: ("--tracepoint-list lists this kernel's tracepoints", _DROP),
    Job.DRY_RUN: ("--dry-run only finds probes in this machine's files", _DROP),
    Job.STREAM: ("-w - sends the session and shows no rows", "pipe it into ptrace-tui -i -"),
    Job.RECORD: (
        "-w alone records every row and shows none",
        "record less with -e, or choose rows afterwards with -i",
    ),
    Job.WATCH: ("this is a trace on the screen", _DROP),
    Job.PRINT: ("this trace is not on the screen", _DROP),
    Job.EXTRACT: ("{input} with -w only saves rows of a recorded session", _AMONG_ITS_ROWS),
    Job.BROWSE: (f"{_OPENS_A_SESSION} on the screen", _AMONG_ITS_ROWS),
    Job.REPLAY: (f"{_OPENS_A_SESSION} off the screen", _AMONG_ITS_ROWS),
    Job.SNAPSHOT: ("--snapshot takes one look at the threads that -p or -t names", _DROP),
    Job.LAST_STATE: ("{input} with --snapshot shows every thread as a session ended", _DROP),
}
_BETTER_REMEDIES = {
    (Job.DOCTOR, "remote"): "run: ssh {remote} ptrace-tui --doctor",
    **dict.fromkeys(((Job.BROWSE, "command"), (Job.REPLAY, "command")), STRACE_I),
    (Job.BROWSE, "max_events"): "add --no-tui",
    (Job.BROWSE, "time_limit"): "add --no-tui",
}

_OF_ONE_FORM = {
    "perfetto": "a Perfetto trace",
    "folded": "a folded stack",
    "strace": "an strace log",
}

_OF_CATCHES = "keep", "trigger", "after", "catches"
_TARGETS = ("command", "pid", "tid", "all", "uid", "cgroup", "cpu")
_NEVER_EMPTY = (
    *("uid", "cgroup", "user", "remote", "input", "save", "output"),
    *("probe_list", "tracepoint_list"),
)
# None of the first may go with any of the second.
_CONFLICTS = (
    (("command",), ("pid", "tid", "cgroup"), "to stop after a while, use --time-limit"),
    (("command",), ("uid",), "to run it as another user, use --user"),
    (("all",), ("pid", "tid", "uid", "cgroup"), "-a means every process, so drop one of them"),
    (("pid", "tid"), ("uid", "cgroup"), "name the processes, or give the rule that picks them"),
    (("no_inherit",), ("all", "uid", "cgroup"), "children are traced whenever they fit the rule"),
    (("successful",), ("failure", "status"), "name the outcomes that you want with -e status="),
    (("inject",), ("all", "uid", "cgroup", "cpu"), "only a command or -p PID is tampered with"),
    (("demo",), ("input",), "it opens a session of its own"),
    (("no_syscalls",), ("calls", "failure"), "there would be no calls to choose among"),
)


def _names_a_target(options: Namespace) -> bool:
    return any(getattr(options, name) for name in _TARGETS)


def means_every_process(options: Namespace) -> bool:
    targets = [name for name in _TARGETS if getattr(options, name)]
    return "all" in targets or targets == ["cpu"]


def _only_tracepoints(options: Namespace) -> bool:
    """Among what -e and -Z choose."""
    words = re.findall(r"[^\s,!]+", ",".join(options.calls or ()))
    return not options.failure and all(":" in word for word in words)


def _wrong_targets(options: Namespace, job: Job) -> Iterator[str]:
    named, everything = _names_a_target(options), means_every_process(options)
    picks = job is Job.WATCH and not named  # the picker will give -p
    if picks and options.remote:
        yield "--remote needs a command or -p, since the list to pick from is of this machine"
    if job in _TRACES and not named and not picks:
        yield "give a command to run, or -p PID to attach, or -i FILE (see --help)" + (
            "; -w FILE saves, and for strace's -c -w, write -s" if options.save else ""
        )
    if job is Job.SNAPSHOT and not named:
        yield "--snapshot looks at a running process; give -p PID, or -i FILE for a saved session"
    if options.user and not options.command:
        yield "--user runs a command as that user; to trace a user's processes, use -u"
    if options.env and not options.command:
        yield "-E changes the environment of a command; give one to run"
    if options.inject and picks:
        yield "faults are injected only into a command, or a process that -p names; give one"
    if options.no_inherit and everything:
        yield "-C by itself means every process, so it cannot go with --no-inherit"
    if options.tree and not (options.pid or picks or options.command or everything):
        yield "--tree takes in the descendants of the processes that -p names; give -p"
    several = everything or picks or options.uid or options.cgroup or options.pid
    if options.filter_pids and not several:
        yield "--filter-pids needs -a, -u, -G, -C or -p; to hide rows, use --filter"


def _wrong_recording(options: Namespace, job: Job) -> Iterator[str]:
    if job is Job.DRY_RUN and not options.probe:
        yield "--dry-run shows where probes would go; give one with --probe"
    if options.inject and options.engine == "bpf":
        yield "BPF cannot change what a call does, so faults need ptrace; leave out --engine bpf"
    probed = options.probe or options.tls
    if job in _TRACES and job is not Job.WATCH and not probed:  # the screen can add some
        if options.probe_everywhere:
            yield "--probe-everywhere says how probes are set; give one with --probe, or --tls"
        if options.no_syscalls and options.duration and not options.faults:
            yield "--no-syscalls leaves --duration nothing to time; give a probe with --probe"


def _wrong_catching(options: Namespace, job: Job) -> Iterator[str]:
    given = [options.given[name] for name in _OF_CATCHES if name in options.given]
    if not given or job not in _TRACES:
        return
    if not wants_catches(options):
        yield f"{given[0]} is for the flight recorder; give --trigger EXPR, or --keep TIME"
    if not options.save or job is Job.STREAM:
        yield f"{given[0]} saves what it catches to a file; give -w FILE"
    if job is Job.PRINT:
        yield f"{given[0]} saves catches and prints nothing; read them with -i afterwards"
    if not all(text.strip() for text in options.trigger or ()):
        yield "--trigger was given no condition; write one like 'errno == EIO'"
    if options.keep == 0:
        yield "--keep 0 would hold nothing; give a time, like 30s"


def _wrong_output(options: Namespace, job: Job) -> Iterator[str]:
    name = format_of(options)
    if (options.output or "").startswith("|"):
        yield "-o does not run a command: write -o - | COMMAND, or ./ before a file of that name"
    if job in _OPENS and options.save == "-":
        yield "-i cannot go with -w -; give -w a file"
    if job in Job.DIFF | _SNAPSHOTS and name not in ("text", "json"):
        flag = "--diff" if job is Job.DIFF else "--snapshot"
        yield f"{flag} writes text or json; give --format one of those"
    if job is Job.SNAPSHOT and options.save == "-" and (options.output or options.format):
        yield "-w - sends the session and prints nothing; pipe it into ptrace-tui -i - --snapshot"
    if job is Job.DIFF and options.diff == ["-", "-"]:
        yield "--diff: only one session can come from standard input"
    if job in _PRINTS and wants_answers(options) and name not in ("text", "json"):
        yield f"{name} has no place for --findings or --report; use text or json"
    if job in _PRINTS and not FORMATS[name].has_summary and not wants_rows(options):
        yield f"{name} holds rows only; use -S for both, or --format text or json"
    limited = options.max_events or options.time_limit is not None
    only_answers = wants_answers(options) and not wants_summary(options) and not options.save
    if job is Job.REPLAY and limited and only_answers:
        yield (
            "an answer is worked out from every row, so with -i it cannot go with --max-events or "
            "--time-limit; first save those rows with -w"
        )


def _idle(options: Namespace, job: Job) -> Iterator[tuple[str, str]]:
    """Looks and tunings that other options leave with nothing to act on, each with the reason."""
    text = job in _PRINTS | Job.DIFF | _SNAPSHOTS and format_of(options) == "text"
    if options.color == "always" and job not in _SCREEN and not text:
        yield "color", "only rows, summaries and answers in text have colours"
    if job in _PRINTS and not wants_rows(options):
        for name in ("time", "show_prefix"):
            yield name, "no rows are printed"
    if job in _PRINTS and (form := _OF_ONE_FORM.get(format_of(options))):
        for name in ("time", "show_prefix"):
            yield name, f"{form} has one form"
    if job in _PRINTS and not (wants_rows(options) and format_of(options) in ("text", "folded")):
        yield "all_frames", "frames are folded away only in text rows and folded stacks"
    if job in _PRINTS and not (wants_rows(options) and format_of(options) == "text"):
        yield "no_comm", "only rows of text can go without names"
        for name in ("read", "write") if job is Job.REPLAY or not wants_rows(options) else ():
            yield name, "only rows of text have dumps"
    if job is Job.REPLAY and not wants_rows(options) and not wants_answers(options):
        yield "max_stack", "a summary shows no stacks"
    if job in Job.RECORD | Job.STREAM:
        yield "max_stack", "whole stacks are recorded; give it with -i"
    rows_matter = wants_rows(options) or wants_answers(options) or options.save or options.filter
    if job is Job.PRINT and not rows_matter:
        for name in (
            "stacks",
            "call_graph",
            "max_stack",
            "sched",
            "sample",
            "sample_rate",
            "string_limit",
            "keep_secrets",
        ):
            yield name, "a summary only counts and times calls"
    if options.command or means_every_process(options):
        yield "tree", "every descendant is traced anyway"
    if job in _TRACES and (options.engine == "ptrace" or options.inject):
        for name in ("buffers", "mmap_pages"):
            yield name, "the ptrace engine has no buffers"


def check_options(options: Namespace) -> list[str]:
    """Raises UsageError for options that do not go together. Returns the warnings."""
    job, given = job_of(options), options.given
    words = {"input": "--demo" if options.demo else "-i", "remote": options.remote}
    doing, remedy = _JOBS[job]
    doing = doing.format_map(words)
    for name in _NEVER_EMPTY:
        if getattr(options, name) == "":
            raise UsageError(f"{given[name]} was given an empty name")
    idle = list(_idle(options, job))
    for name, flag in given.items():
        if job in USES[name].works or (name == "paths" and options.inject and job in _TRACES):
            continue
        if job not in USES[name].warns:
            remedy = _BETTER_REMEDIES.get((job, name), remedy).format_map(words)
            raise UsageError(f"{doing}, so it cannot go with {flag}; {remedy}")
        idle.append((name, doing))
    for firsts, seconds, advice in _CONFLICTS:
        first = next((given[name] for name in firsts if name in given), None)
        second = next((given[name] for name in seconds if name in given), None)
        if first and second and not (first == "--no-syscalls" and _only_tracepoints(options)):
            raise UsageError(f"{first} cannot go with {second}; {advice}")
    for rule in (_wrong_targets, _wrong_recording, _wrong_catching, _wrong_output):
        for fault in rule(options, job):
            raise UsageError(fault)
    if options.input:
        check_input(options.input)
    warnings = [f"{given[name]} has no effect: {why}" for name, why in idle if name in given]
    if (options.output or "").startswith("!"):
        warnings.append("-o takes this for a file's name; to run a command, write -o - | COMMAND")
    if options.output and "-ff" in options.words:
        warnings.append(f"-ff writes one file here; {ANSWERS['--output-separately']}")
    for flag in dict.fromkeys(options.overridden):
        warnings.append(f"{flag} is given more than once, and only the last counts")
    return warnings
