"""The options of strace and perf trace that are not ours, each with our spelling of it."""

import argparse
import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator

from ptrace_tui.errors import UsageError

_AS_STRACE = "for strace's own output, begin with --strace"
STRACE_I = "for strace's -i, write -k, which shows the code that made each call"
_COLORS = "auto", "always", "never"
_ALWAYS = "leave it out"

_ANSWERS = {
    "--attach": "write -p PID",
    "--trace --event --expr": "write -e SET",
    "--all-cpus": "write -a",
    "--trace-path": "write -P PATH",
    "--trace-fds --trace-fd --fds --fd": "write --filter 'fd in (3, 4)'",
    "--successful-only": "write -z",
    "--failed-only --failing-only": "write -Z",
    "--syscall-limit": "write --max-events N",
    "--summary-only": "write -s",
    "--stack-trace --stack-traces --kernel-syscall-graph": "write -k",
    "--stack-trace-frame-limit": "write --max-stack N",
    "--min-stack": "write -k, and choose among stacks with --filter 'stack.function == NAME'",
    "--absolute-timestamps --timestamps": "write -T for the time of day",
    "--syscall-times": f"{_ALWAYS}: durations are always shown",
    "--decode-fds --decode-fd": f"{_ALWAYS}: descriptors are always named",
    "-Y --decode-pids --decode-pid --always-show-pid": f"{_ALWAYS}: each row has its thread",
    "--pidns-translation --namespace": f"{_ALWAYS}: an id of another namespace has ours beside it",
    "-N --arg-names": f"{_ALWAYS}: arguments are always named",
    "--summary-wall-clock": f"{_ALWAYS}: summaries are always of wall-clock time",
    "-O --summary-syscall-overhead": f"{_ALWAYS}: calls are timed in the kernel",
    "--summary-sort-by -U --summary-columns": f"write -s --format json; or {_AS_STRACE}",
    "-r --relative-timestamps": f"--report time lists the longest gaps; or {_AS_STRACE}",
    "-v --no-abbrev --verbose --abbrev": "write --format json, which has structures whole",
    "-x --strings-in-hex": f"write -e read=FD or -e write=FD for hex; or {_AS_STRACE}",
    "-X --const-print-style": f"write --show-prefix for whole constants; or {_AS_STRACE}",
    "-n --syscall-number --raw --columns": _AS_STRACE,
    "--instruction-pointer": "write -k, which shows the code that made each call",
    "-q --quiet --silent --silence": "write --filter 'type != process' to hide forks and exits",
    "-A --output-append-mode": "write -o - >> FILE",
    "--output-separately": f"record with -w, then use -i with --filter 'pid == N'; or {_AS_STRACE}",
    "-b --detach-on": "write --no-inherit to leave children out, or --time-limit TIME to stop",
    "--daemonize --daemonized --daemonised": "start the command yourself, and attach with -p",
    "-I --interruptible": f"{_ALWAYS}: signals go to the command, and Ctrl+C ends an attach",
    "--kill-on-exit": "run it under timeout: ptrace-tui never ends a target",
    "--argv0": "trace bash -c 'exec -a NAME COMMAND'",
    "--secontext --kvm": "use strace for that, or -e 'kvm:*' for KVM's tracepoints",
    "-d --debug --tool_stats --print-sample --map-dump": "--doctor checks the tracer itself",
    "--tips": "see --man",
    "-V": "write --version",
    "--libtraceevent_print": f"{_ALWAYS}: a tracepoint's fields are always decoded",
    "--proc-map-timeout": f"{_ALWAYS}: mappings are read while tracing goes on",
    "--switch-on --switch-off --show-on-off-events": "write --trigger EXPR -w FILE",
    "--bpf-summary --force-btf --max-summary": "write -s, which counts in the kernel",
}
ANSWERS = {flag: answer for flags, answer in _ANSWERS.items() for flag in flags.split()}


def _is_a_stray_number(word: str) -> bool:
    return word.isdecimal() and not shutil.which(word)


def _is_a_sort_key(word: str) -> bool:
    keys = r"((min|max|avg|total)[-_])?time|calls|count|errors?|name|syscall|nothing|none"
    return bool(re.fullmatch(keys, word)) and not shutil.which(word)


def _is_an_option(word: str) -> bool:
    return bool(re.fullmatch(r"--?[A-Za-z]\S*", word)) and not os.path.lexists(word)


def _is_no_number(word: str) -> bool:
    return bool(word.strip(" ,")) and not re.match(r"[\s,]*[0-9.]", word)


# Letters that mean something else here: what shows that theirs was meant, and the answer.
_CLASHES: dict[str, tuple[Callable[[str], bool], str]] = {
    "-t": (_is_no_number, "takes a thread's id here; for strace's -t, -tt or -ttt, write -T"),
    "-s": (_is_a_stray_number, "is the summary here; for strace's -s N, write --string-limit N"),
    "-a": (_is_a_stray_number, f"is every process here; {_AS_STRACE} -a N"),
    "-S": (_is_a_sort_key, f"is rows and a summary here; to sort, {_AS_STRACE} -c -S KEY"),
    "-C": (_is_no_number, "takes a list of CPUs here; for strace's -C, write -S"),
    "-D": (_is_no_number, "takes a delay here; for strace's -D, start the command and use -p"),
    "-i": (_is_an_option, f"needs a file; {STRACE_I}"),
    "-w": (_is_an_option, "needs a file to save to; for strace's -w, leave it out"),
    "--color": (lambda word: word not in _COLORS, "needs its word: write --color always, or never"),
    "-F": (lambda word: word not in ("maj", "min", "all"), "needs its word: write -F maj"),
}


def _flags(argv: list[str], takes: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Each option before the command, with the text that follows it."""
    at = 0
    while at < len(argv) and argv[at].startswith("-") and argv[at] not in ("-", "--"):
        word, following = argv[at], "".join(argv[at + 1 : at + 2])
        at += 1
        if word.startswith("--"):
            flag, equals, value = word.partition("=")
            yield flag, value if equals else following
            at += 0 if equals else takes.get(flag, 0)
            continue
        for place, letter in enumerate(word[1:], 2):
            attached = word[place:].removeprefix("=")  # a value, even if it looks like an option
            yield f"-{letter}", attached.lstrip("-") if attached else following
            if takes.get(f"-{letter}"):
                at += not word[place:]
                break


def check_habits(argv: list[str], parser: argparse.ArgumentParser) -> None:
    """Raises UsageError at the first option that is another tool's."""
    takes = {
        flag: action.nargs if isinstance(action.nargs, int) else 1
        for action in parser._actions
        for flag in action.option_strings
    }
    opened = ""
    for flag, following in _flags(argv, takes):
        opened = following if flag == "-i" else opened
        if flag == "--strace":
            raise UsageError("--strace has to be the first argument, since the rest is strace's")
        if flag not in takes:
            if flag in ANSWERS:
                raise UsageError(f"{flag} is not an option here; {ANSWERS[flag]}")
            check_input(opened)  # then this may be an option of that command
            return
        if flag in _CLASHES and _CLASHES[flag][0](following):
            raise UsageError(f"{flag} {_CLASHES[flag][1]}")


def check_command(command: list[str]) -> None:
    if command[:1] == ["record"] and not shutil.which("record"):
        raise UsageError("for perf trace record, write -w FILE; open that with -i FILE")


def check_input(path: str) -> None:
    if shutil.which(path) and not glob.glob(f"{glob.escape(path)}*"):
        raise UsageError(f"-i opens a session or a log, and there is no {path} here; {STRACE_I}")
