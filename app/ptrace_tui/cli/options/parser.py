"""The command line. Imports nothing heavy, so that --help is quick."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from ptrace_tui import __version__
from ptrace_tui.errors import UsageError
from ptrace_tui.report.answers.registry import QUESTIONS
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.units import parse_duration, parse_size

T = TypeVar("T")

MAX_STRING_LIMIT = 4096
MAX_SAMPLE_RATE = 10_000

_USAGE = """\
%(prog)s [options] [--] COMMAND [ARG...]   run and trace
       %(prog)s [options] -p PID[,PID...]         attach
       %(prog)s [options] -i FILE                 open a session
       %(prog)s --diff A B                        compare two sessions
       %(prog)s                                   pick a process"""
_EXAMPLES = """\
examples:
  ptrace-tui make -j4                       watch a build on the screen
  ptrace-tui -e %file -Z -p 4211            the file calls that fail in a running process
  ptrace-tui -w run.ptui ./server           record, then open it anywhere with -i run.ptui
  ptrace-tui --trigger crash -w x -p 4211   save the 30 seconds before a crash
  ptrace-tui --report why ./job             what made it take so long
  ptrace-tui --tree --snapshot -p 4211      where each thread of a hung service stands
  ptrace-tui -s git status                  count calls, errors and time
  ptrace-tui -i run.ptui --filter 'dur > 10ms' --format json"""


class _OptionParser(argparse.ArgumentParser):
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


def _checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def _words(text: str) -> list[str]:
    if words := re.findall(r"[^\s,]+", text):
        return words
    raise ValueError("the list is empty")


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9][0-9_,]{0,17}", text.strip()) or not text.strip(" 0_,"):
        raise ValueError(f"{text!r} is not a whole number above 0")
    return int(re.sub("[_,]", "", text))


def _count_or_zero(text: str) -> int:
    if not re.fullmatch(r"[0-9][0-9_,]{0,17}", text.strip()):
        raise ValueError(f"{text!r} is not a whole number; 0 means no end")
    return int(re.sub("[_,]", "", text))


def _rate(text: str) -> int:
    if (rate := _count(text.lower().removesuffix("hz"))) > MAX_SAMPLE_RATE:
        raise ValueError(f"at most {MAX_SAMPLE_RATE} samples a second can be taken")
    return rate


def _ids(text: str) -> list[int]:
    return [_count(word) for word in _words(text)]


def _cpus(text: str) -> list[int]:
    spans = [re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", word) for word in _words(text)]
    cpus = [cpu for s in spans if s for cpu in range(int(s[1]), int(s[2] or s[1]) + 1)]
    if not all(spans) or not cpus:
        raise ValueError(f"{text!r} is not a list of CPUs; write it like 0,2-3")
    return cpus


def _string_limit(text: str) -> int:
    if (size := parse_size(text)) > MAX_STRING_LIMIT:
        raise ValueError(f"at most {MAX_STRING_LIMIT} bytes of a buffer can be recorded")
    return size


def _ring_bytes(text: str) -> int:
    """A bare number counts pages. The kernel takes powers of two, so it is rounded up."""
    import mmap

    size = _count(text) * mmap.PAGESIZE if text.strip().isdigit() else parse_size(text)
    if not 0 < size <= 1 << 30:
        raise ValueError("a buffer takes from one page to 1G")
    return max(1 << (size - 1).bit_length(), mmap.PAGESIZE)


def _max_size(text: str) -> int:
    if (size := parse_size(text)) < 64 << 10:
        raise ValueError("a session needs at least 64K")
    return size


def _add_targets(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to trace").add_argument
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    words, ids = _checked(_words), _checked(_ids)
    add("-p", "--pid", action="extend", type=words, help="attach to these ids, or a process name")
    add("--tree", action="store_true", help="with -p, the descendants that already exist too")
    add("-t", "--tid", action="extend", type=ids, help="attach to these threads alone")
    add("-a", "--all", action="store_true", help="every process")
    add("-u", "--uid", metavar="USER", help="every process of this user")
    add("-G", "--cgroup", help="a cgroup with its descendants, or a container's id")
    add("-C", "--cpu", action="extend", type=_checked(_cpus), help="calls made on these CPUs")
    add("--filter-pids", action="extend", type=ids, metavar="PID", help="leave these out")
    add("--no-inherit", action="store_true", help="do not follow children")
    add("--user", metavar="NAME", help="run the command as this user")
    add("--remote", metavar="HOST", help="trace on another machine, through ssh")
    add("-i", "--input", metavar="FILE", help="open a saved session (- is standard input)")
    add("-f", "-y", action="store_true", dest="ignored", help=argparse.SUPPRESS)


def _add_recording(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to record").add_argument
    milliseconds = _checked(lambda text: parse_duration(text, "ms"))
    add(
        "-e",
        action="append",
        dest="calls",
        metavar="SET",
        help="openat,'read*',%%net,'!futex',io_uring,'sched:*'",
    )
    add("-Z", "--failure", action="store_true", help="only calls that fail")
    add("--duration", type=milliseconds, metavar="MS", help="only calls that take this long")
    add("--no-syscalls", action="store_true", help="no syscalls, nor io_uring's operations")
    add("-F", "--pf", dest="faults", choices=("maj", "min", "all"), help="record page faults")
    add(
        "--string-limit",
        type=_checked(_string_limit),
        metavar="BYTES",
        help="bytes kept of each buffer, 0 to 4096 (default 256; for --tls and requests 4096)",
    )
    add("--tls", action="store_true", help="the plain text that OpenSSL and GnuTLS read and write")
    add("--keep-secrets", action="store_true", help="do not mask secrets in environments or --tls")
    add("-k", "--stacks", action="store_true", help="record each call's stack")
    add("--sched", action="store_true", help="when threads run, queue and sleep; who wakes them")
    add("--sample", action="store_true", help="record the stacks of running threads")
    add("--sample-rate", type=_checked(_rate), metavar="HZ", help="samples a second (default 499)")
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
    add("-T", "--time", action="store_true", help="wall-clock times")
    add("--show-prefix", action="store_true", help="constants in full: O_WRONLY, not WRONLY")
    add("--all-frames", action="store_true", help="keep an interpreter's own frames in stacks")
    add("--theme", metavar="NAME", help="the screen's colours")
    add("--color", choices=("auto", "always", "never"), default="auto", help="colour in text")

    add = parser.add_argument_group("output").add_argument
    add("-w", "--save", metavar="FILE", help="save the session (- is standard output)")
    add("-o", dest="output", metavar="FILE", help="write rows here, not to the screen")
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
    time = _checked(parse_duration)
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
        type=_checked(_count_or_zero),
        metavar="N",
        help="stop after so many, which are numbered (default 1; 0 for no end)",
    )


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("when to stop").add_argument
    add("--max-events", type=_checked(_count), metavar="N", help="after this many calls")
    add("--time-limit", type=_checked(parse_duration), metavar="TIME", help="after this long: 5s")
    add(
        "--max-size",
        type=_checked(_max_size),
        metavar="SIZE",
        help="with -w, stop at this size; else drop the oldest calls or catches (default 2G)",
    )

    add = parser.add_argument_group("engine").add_argument
    add("--engine", choices=("auto", "bpf", "ptrace"), default="auto", help="how to trace")
    add("--buffers", choices=("cpu", "pid"), help="a perf buffer for each CPU, or each thread")
    add(
        "-m",
        "--mmap-pages",
        type=_checked(_ring_bytes),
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
        description="Trace system calls, decoded, on a live screen or as text.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,
    )
    parser.register("action", None, _Store)
    parser.set_defaults(overridden=[])
    for add_group in (_add_targets, _add_recording, _add_output, _add_catching, _add_running):
        add_group(parser)
    return parser


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """`given` holds the options that are not at their defaults, each as the user spelled it."""
    parser = build_parser()
    options = parser.parse_args(argv)
    if options.command[:1] == ["--"]:
        del options.command[0]
    words = {word.partition("=")[0] for word in argv}
    options.given = {"command": "a command"} if options.command else {}
    for action in parser._actions:
        flags = action.option_strings
        if flags and getattr(options, action.dest, action.default) != action.default:
            options.given[action.dest] = next((flag for flag in flags if flag in words), flags[0])
    return options
