"""The command line. Imports nothing heavy, so that --help is quick."""

import argparse
import re
from functools import partial
from typing import Any, NoReturn

from ptrace_tui import __version__
from ptrace_tui.cli.options import values
from ptrace_tui.cli.options.habits import ANSWERS, check_command, check_habits
from ptrace_tui.cli.options.values import checked
from ptrace_tui.errors import UsageError
from ptrace_tui.report.answers.registry import QUESTIONS
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.units import parse_duration

QUALIFIERS = {  # strace's other names for those of -e
    "t": "trace",
    "s": "signal",
    "signals": "signal",
    "r": "read",
    "reads": "read",
    "w": "write",
    "writes": "write",
    "a": "abbrev",
    "v": "verbose",
    "x": "raw",
    "q": "quiet",
}

_USAGE = """\
%(prog)s [options] [--] COMMAND [ARG...]   run and trace
       %(prog)s [options] -p PID[,PID...]         attach
       %(prog)s [options] -i FILE                 open a session, or a log of strace
       %(prog)s --strace ARG...                   take strace's options, print its lines
       %(prog)s --diff A B                        compare two sessions
       %(prog)s                                   pick a process"""
SUMMARY = "Trace system calls, decoded, and say why a program is slow, stuck or failing."
EXAMPLES = {
    "make -j4": "watch a command; see what is wrong",
    "-p 4211": "attach to a running process",
    "--tree --snapshot -p 4211": "it hangs: where each thread stands",
    "--report why ./job": "it is slow: the cause and its line",
    "--findings ./job": "it fails: libraries, leaks, crashes",
    "--report requests -p 4211": "requests that are slow or unanswered",
    "-e %file -Z -o out.txt make": "the file calls that fail, as text",
    "-w run.ptui ./server": "record, to open on any machine",
    "-i run.ptui": "open a session, or a log of strace",
    "--trigger crash -w x -p 4211": "save the 30 seconds before a crash",
}
_LAST_WORDS = "Any other option of strace or perf trace is answered with our spelling of it."


class _OptionParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        examples = [f"  ptrace-tui {words:<30}{why}" for words, why in EXAMPLES.items()]
        return "\n".join([SUMMARY, "", *examples, "", super().format_help()])

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.removeprefix('argument ')} (see --help)")


class _Store(argparse.Action):
    """Keeps the last value, and takes note when that hides a different one."""

    def __call__(
        self, parser: object, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if flag and getattr(options, self.dest) not in (self.default, value):
            options.overridden = [*options.overridden, flag]
        setattr(options, self.dest, value)


class _Qualified(argparse.Action):
    """For -e, and for the long options that are one of its qualifiers."""

    def __call__(
        self, parser: object, options: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        found = re.match(r"\s*([\w-]+)\s*=(.*)", value, re.DOTALL) if flag == "-e" else None
        word, text = (found[1].lower(), found[2]) if found else ((flag or "").lstrip("-"), value)
        word = QUALIFIERS.get(word, word)
        if word in ("e", "trace"):
            options.calls = [*(options.calls or ()), value]
        elif word in ("inject", "fault"):
            options.inject = [*(options.inject or ()), f"{word}={text}"]
        elif word in ("status", "signal", "read", "write"):
            _Store([], word)(parser, options, text or " ", f"-e {word}=")
        elif f"--{word}" in ANSWERS:
            raise UsageError(f"-e {word}= is not an option here; {ANSWERS[f'--{word}']}")
        else:
            raise UsageError(f"-e: {value!r} is not a set of calls; write it like openat,close")
        if flag == "-e" and word not in ("e", "trace"):
            options.spelled = options.spelled | {word.replace("fault", "inject"): f"-e {word}="}


def _add_targets(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to trace").add_argument
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    words, ids = checked(values.word_list), checked(values.id_list)
    add("-p", "--pid", action="extend", type=words, help="attach to these ids, or a process name")
    add("--tree", action="store_true", help="with -p, the descendants that already exist too")
    add("-t", "--tid", action="extend", type=ids, help="attach to these threads alone")
    add("-a", "--all", action="store_true", help="every process")
    add("-u", "--uid", metavar="USER", help="every process of this user")
    add("-G", "--cgroup", help="a cgroup with its descendants, or a container's id")
    add(
        "-C",
        "--cpu",
        action="extend",
        type=checked(values.cpu_list),
        help="calls made on these CPUs",
    )
    add("--filter-pids", action="extend", type=ids, metavar="PID", help="leave these out")
    add("--no-inherit", action="store_true", help="do not follow children")
    add("--user", metavar="NAME", help="run the command as this user")
    add(
        "-E",
        "--env",
        action="append",
        type=checked(values.variable),
        metavar="NAME[=VALUE]",
        help="set this in the command's environment, or remove it",
    )
    add("--remote", metavar="HOST", help="trace on another machine, through ssh")
    add("-i", "--input", metavar="FILE", help="a session, strace's log or -ff prefix; - for stdin")
    always = "-f -y --follow-forks --seccomp-bpf --force --comm --syscalls --sort-events"
    add(*always.split(), action="store_true", dest="ignored", help=argparse.SUPPRESS)


def _add_recording(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to record").add_argument
    milliseconds = checked(lambda text: parse_duration(text, "ms"))
    add(
        "-e",
        action=_Qualified,
        dest="calls",
        metavar="SET",
        help="openat,'read*',/^send,%%net,'!futex',io_uring,'sched:*'; or NAME=SET for --NAME SET",
    )
    add(
        "--inject",
        "--fault",
        action=_Qualified,
        metavar="SET:HOW",
        help="tamper with calls: openat:error=ENOENT:when=3; also retval, signal, delay_enter, "
        "delay_exit",
    )
    add("-D", "--delay", type=milliseconds, metavar="MS", help="record from this time on")
    add("-Z", "--failure", action="store_true", help="only calls that fail")
    add("--duration", type=milliseconds, metavar="MS", help="only calls that take this long")
    add("--no-syscalls", action="store_true", help="no syscalls, nor io_uring's operations")
    add("-F", "--pf", dest="faults", choices=("maj", "min", "all"), help="record page faults")
    add(
        "--string-limit",
        type=checked(values.string_limit),
        metavar="BYTES",
        help="bytes kept of each buffer, 0 to 4096 (default 256; for --tls and requests 4096)",
    )
    add("--tls", action="store_true", help="the plain text that OpenSSL and GnuTLS read and write")
    add("--keep-secrets", action="store_true", help="do not mask secrets in environments or --tls")
    add("-k", "--stacks", action="store_true", help="record each call's stack")
    add(
        "--call-graph",
        type=checked(values.call_graph),
        metavar="MODE",
        help="as -k, for any mode",
    )
    add("--sched", action="store_true", help="when threads run, queue and sleep; who wakes them")
    add("--sample", action="store_true", help="record the stacks of running threads")
    add(
        "--sample-rate",
        type=checked(values.rate),
        metavar="HZ",
        help="samples a second (default 499)",
    )
    add(
        "--probe",
        action="append",
        metavar="SPEC",
        help="libc:malloc%%return, vfs_read, or usdt:BINARY:PROVIDER:NAME",
    )
    add("--probe-everywhere", action="store_true", help="probe new children with no gap")
    add("--probe-list", metavar="[BINARY:]GLOB", help="list functions, or usdt:BINARY's probes")
    add("--tracepoint-list", metavar="GLOB", help="list the tracepoints that -e takes: 'sched:*'")
    add("--dry-run", action="store_true", help="print where each probe would go")


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to show").add_argument
    add("--filter", metavar="EXPR", help="rows to show: 'errno == ENOENT and file ~ \"/etc/*\"'")
    add("-P", action="append", dest="paths", metavar="PATH", help="only calls on this file")
    add("-z", action="store_true", dest="successful", help="only calls that succeed")
    qualifier = partial(add, action=_Qualified, metavar="SET")
    qualifier("--status", help="only calls that are: successful, failed, unfinished, detached")
    qualifier("--signal", help="only these signals: INT,TERM or '!CHLD' or none")
    qualifier("--read", help="dump in hex what is read from these descriptors: 3,5 or all")
    qualifier("--write", help="the same for what is written")
    add(
        "--max-stack",
        type=checked(values.count),
        metavar="N",
        help="as -k, with N frames at most",
    )
    add("--no-comm", action="store_true", help="leave threads' names out of text rows")
    add("-T", "--time", action="store_true", help="wall-clock times")
    add("--show-prefix", action="store_true", help="constants in full: O_WRONLY, not WRONLY")
    add("--all-frames", action="store_true", help="keep an interpreter's own frames in stacks")
    add("--theme", metavar="NAME", help="the screen's colours")
    add("--color", choices=("auto", "always", "never"), default="auto", help="colour in text")

    add = parser.add_argument_group("output").add_argument
    add("-w", "--save", metavar="FILE", help="save the session (- is standard output)")
    add("-o", "--output", metavar="FILE", help="write rows here, not to the screen")
    add("--format", choices=list(FORMATS), help="of rows (default: by -o's suffix, else text)")
    add("-s", "-c", "--summary", action="store_true", help="a summary instead of rows")
    add("-S", "--with-summary", action="store_true", help="rows, then a summary")
    add("--errno-summary", action="store_true", help="count each errno in the summary")
    add("--summary-mode", choices=("thread", "total"), help="a table for each thread, or one")
    add("--findings", action="store_true", help="report problems seen, instead of rows")
    add("--report", choices=QUESTIONS, help="answer a question, instead of printing rows")
    add("--snapshot", action="store_true", help="with -p, print where every thread is, and exit")
    add("--no-tui", action="store_true", help="print text even on a terminal")


def _add_catching(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the flight recorder, with -w").add_argument
    time = checked(parse_duration)
    add("--keep", type=time, metavar="TIME", help="hold only this much of the past (default 30s)")
    add(
        "--trigger",
        action="append",
        metavar="EXPR",
        help="save it at a filter's match: 'errno == EIO', 'dur > 1s and not idle', crash, finding",
    )
    add("--after", type=time, metavar="TIME", help="save this much more (default 0)")
    add(
        "--catches",
        type=checked(values.count_or_zero),
        metavar="N",
        help="stop after so many, which are numbered (default 1; 0 for no end)",
    )


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("when to stop").add_argument
    add("--max-events", type=checked(values.count), metavar="N", help="after this many calls")
    add(
        "--time-limit",
        type=checked(parse_duration),
        metavar="TIME",
        help="after this long: 5s",
    )
    add(
        "--max-size",
        type=checked(values.max_size),
        metavar="SIZE",
        help="with -w, stop at this size; else drop the oldest calls or catches (default 2G)",
    )

    add = parser.add_argument_group("engine").add_argument
    add("--engine", choices=("auto", "bpf", "ptrace"), default="auto", help="how to trace")
    add("--buffers", choices=("cpu", "pid"), help="a perf buffer for each CPU, or each thread")
    add(
        "-m",
        "--mmap-pages",
        type=checked(values.ring_bytes),
        metavar="SIZE",
        help="pages, or with K/M/G",
    )

    add = parser.add_argument_group("other jobs").add_argument
    add("--diff", nargs=2, metavar=("A", "B"), help="compare two sessions")
    add("--demo", action="store_true", help="open a bundled session; needs no privileges")
    add("--doctor", action="store_true", help="say what works here, and how to mend the rest")
    add("--completion", choices=("bash", "zsh", "fish"), help="print a shell's completion script")
    add("--man", action="store_true", help="print the man page: ptrace-tui --man | man -l -")
    add("--serve", action="store_true", help=argparse.SUPPRESS)  # the far end of --remote
    add("--version", action="version", version=f"ptrace-tui {__version__}")
    add("-h", "--help", action="help", help="show this help")


def build_parser() -> argparse.ArgumentParser:
    parser = _OptionParser(
        prog="ptrace-tui",
        usage=_USAGE,
        epilog=_LAST_WORDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.register("action", None, _Store)
    parser.set_defaults(overridden=[], spelled={})
    for add_group in (_add_targets, _add_recording, _add_output, _add_catching, _add_running):
        add_group(parser)
    return parser


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """`given` holds the options that are not at their defaults, each as the user spelled it."""
    parser = build_parser()
    check_habits(argv, parser)
    options = parser.parse_args(argv)
    check_command(options.command)
    if options.command[:1] == ["--"]:
        del options.command[0]
    own = argv[: len(argv) - len(options.command)]
    words = options.words = {word.partition("=")[0] for word in own}
    options.given = {"command": "a command"} if options.command else {}
    for action in parser._actions:
        flags = action.option_strings
        if flags and getattr(options, action.dest, action.default) != action.default:
            options.given[action.dest] = next((flag for flag in flags if flag in words), flags[0])
    options.given |= options.spelled
    return options
