"""From strace's command line to settings."""

import os
import re
from dataclasses import replace

from ptrace_tui import __version__
from ptrace_tui.cli.options.strace_parser import HELP, StraceOption, parse_strace
from ptrace_tui.cli.options.strace_style import call_set, chosen, style_of, whole_number
from ptrace_tui.cli.paths import spellings
from ptrace_tui.cli.settings import Destination, Job, RowChoice, Settings, Showing, Tracing
from ptrace_tui.errors import UsageError
from ptrace_tui.protocol import Recording, Request
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.syscalls.injection import parse_injection
from ptrace_tui.syscalls.plan import COPY_MAX, DEFAULT_DATA_LIMIT
from ptrace_tui.syscalls.qualifiers import parse_descriptors, parse_signals, parse_statuses
from ptrace_tui.syscalls.selection import NameSet, parse_call_set

_USE_STRACE = "run strace itself for that"
_REFUSED = {
    "i": "the instruction pointer is not recorded; -k shows the code that made each call",
    "N": "leave it out, or leave out --strace: our own rows name every argument",
    "b": "tracing cannot stop at an execve; leave out -f, or use --syscall-limit",
    "d": "ptrace-tui --doctor checks the tracer itself",
    **dict.fromkeys(("D", "daemonize"), "start the command yourself, and attach with -p"),
    "I": "leave it out: signals go to the command, and Ctrl+C ends an attach",
    "kill-on-exit": "ptrace-tui never ends a target; run it under timeout",
    "argv0": "trace bash -c 'exec -a NAME COMMAND'",
    **dict.fromkeys(("kvm", "namespace", "secontext", "tips"), _USE_STRACE),
}
_QUIET_BESIDE_A_FILE = NameSet(frozenset({"attach"}), inverted=False)


class _Given:
    def __init__(self, options: list[StraceOption]) -> None:
        self._options = options

    def all(self, *names: str) -> list[StraceOption]:
        return [option for option in self._options if option.name in names]

    def values(self, *names: str) -> list[str]:
        return [option.value for option in self.all(*names)]

    def last(self, name: str, default: str = "") -> str:
        return [default, *self.values(name)][-1]

    def number(self, name: str) -> int | None:
        return [None, *(whole_number(option, 1) for option in self.all(name))][-1]


def _request(given: _Given, command: list[str], *, follows: bool) -> Request:
    words = [(o, word) for o in given.all("p") for word in re.findall(r"[^\s,]+", o.value) or [""]]
    pids = [whole_number(option._replace(value=word), 1) for option, word in words]
    if bool(pids) == bool(command):
        both = "-p cannot go with a command; trace them apart" if pids else ""
        raise UsageError(both or "--strace needs a command, or -p PID (see ptrace-tui --strace -h)")
    for option in given.all("u", "E") if pids else ():
        raise UsageError(f"{option.typed} is for a command, so it cannot go with -p; leave it out")
    return Request(
        command=command,
        run_as=given.last("u") or None,
        environment=given.values("E"),
        processes=list(map(str, pids)) if follows else [],
        tids=[] if follows else pids,
        inherit=follows,
    )


def _statuses(given: _Given) -> str:
    letters = {"z": "successful", "Z": "failed"}
    chosen = [letters.get(o.name, o.value) for o in given.all("z", "Z", "status")]
    parse_statuses(last := ["all", *chosen][-1])
    return "" if last == "all" else last


def _choice(given: _Given) -> RowChoice:
    parse_signals(signals := given.last("signal", "all"))
    fds = parse_descriptors("trace-fds", given.last("trace-fds", "all"))
    among = f"fd in ({', '.join(sorted(fds.names))})" if fds.names else "fd < 0"
    others = f"fd >= 0 and not {among}" if fds.names else ""
    return RowChoice(
        filter=others if fds.inverted else among,
        paths=given.values("P"),
        statuses=_statuses(given),
        signals="" if signals == "all" else signals,
        max_events=given.number("syscall-limit"),
        of_calls_only=True,
    )


def _injections(given: _Given) -> list[str]:
    texts = []
    for option in given.all("inject", "fault"):
        calls, colon, how = option.value.partition(":")
        texts.append(f"{option.name}={call_set(calls)}{colon}{how}")
        parse_injection(texts[-1])
    return texts


def _recording(given: _Given, style: StraceStyle, choice: RowChoice) -> Recording:
    calls = [call_set(given.last("trace", "all")), "!io_uring"]
    if parse_call_set(calls).tracepoints:
        raise UsageError("-e trace= takes calls; for tracepoints, leave out --strace")
    dumps = [parse_descriptors(name, given.last(name, "none")) for name in ("read", "write")]
    inject, stacks = _injections(given), given.all("k", "stack-trace")
    narrowed = choice.filter or choice.paths or choice.statuses or choice.max_events
    kept = style.string_limit and max(style.string_limit, DEFAULT_DATA_LIMIT)  # for netlink
    return Recording(
        calls=calls,
        string_limit=COPY_MAX if any(dumps) else min(kept, COPY_MAX),
        count_only=bool(given.all("c")) and not (narrowed or inject or stacks),
        scan=False,
        keep_secrets=True,  # nothing is saved, and only -v shows them
        stacks=bool(stacks),
        inject=inject,
        inject_paths=spellings(choice.paths, are_here=False) if inject else [],
    )


def _destination(given: _Given, *, apart: bool) -> Destination:
    path = given.last("o") or None
    if apart and path and (path[0] in "|!" or given.all("c", "C")):
        raise UsageError(
            "-ff writes a file for each task, so it goes with no pipe or summary; use -f"
        )
    for option in given.all("color"):
        chosen(option, ("auto", "never"))
    return Destination(path, 2, "strace", "never", bool(given.all("A")), apart and bool(path))


def strace_settings(argv: list[str]) -> Settings | str:
    """Or the text to print in place of a trace."""
    options, command = parse_strace(argv)
    given = _Given(options)
    if given.all("h", "V"):
        return HELP if given.all("h") else f"ptrace-tui {__version__}"
    for option in given.all(*_REFUSED):
        flag = option.typed
        raise UsageError(f"{flag} of strace cannot be honoured here: {_REFUSED[option.name]}")
    if given.all("c") and given.all("C"):
        raise UsageError("-c cannot go with -C; leave out one of them")
    follows = bool(given.all("f", "F", "follow-forks"))
    to = _destination(given, apart=len(given.all("f")) > 1 or bool(given.all("output-separately")))
    style, request, choice = (
        style_of(options),
        _request(given, command, follows=follows),
        _choice(given),
    )
    several = follows or len(request.tids) > 1 or style.always_pid
    style = replace(
        style,
        follows=follows,
        pids="never" if to.apart or not several else "always" if to.path else "several",
        whole_lines=bool(choice.statuses),
    )
    if to.path and command and not given.all("q", "quiet"):
        style = replace(style, quiet=_QUIET_BESIDE_A_FILE)
    recording = _recording(given, style, choice)
    showing = Showing(
        rows=not given.all("c"),
        summary=bool(given.all("c", "C")),
        by_thread=True,
        most_frames=given.number("stack-trace-frame-limit"),
        dump_reads=given.last("read", "none"),
        dump_writes=given.last("write", "none"),
        strace=style,
    )
    engine = "ptrace" if recording.inject else "auto"
    tracing = Tracing(request, recording, engine, remote=None, max_size=None, catching=None)
    wall = showing.summary and not given.all("w") and os.isatty(2)
    warnings = ["the summary's times are wall-clock, as with -w"] * wall
    return Settings(Job.STRACE, [], None, tracing, choice, showing, to, warnings=warnings)
