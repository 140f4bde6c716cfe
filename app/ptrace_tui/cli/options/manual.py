"""The man page and the shells' completions, made from the parser so that they cannot drift."""

import argparse
import re
from collections.abc import Iterable, Iterator

import shtab

from ptrace_tui import __version__
from ptrace_tui.cli.options import probe_completion
from ptrace_tui.cli.options.parser import EXAMPLES, SUMMARY, build_parser
from ptrace_tui.syscalls.selection import CLASSES
from ptrace_tui.syscalls.table import all_names

_DESCRIPTION = """\
ptrace-tui records the system calls of a command or of running processes, with their arguments \
decoded and their descriptors named. It uses BPF, and ptrace where it lacks the privileges for \
that. Whatever could not be recorded is counted and reported.

On a terminal it opens a screen, where ? lists the keys and q quits. Otherwise, or with an output \
option, it prints rows: to standard output, or to standard error when it runs a command."""
_FILTERS = """\
A filter joins comparisons with and, or, not and brackets. The operators are == != < <= > >= in, \
contains, ~ (a glob) and =~ (a regular expression). A bare word is looked for in name, file, data \
and comm; failed selects the calls that failed."""
_STATUSES = {
    "0": "after an attach or a replay; with --diff, the runs are the same",
    "1": "tracing or writing failed, or memory ran out; with --diff, the runs differ",
    "2": "a wrong option, filter or probe, or a file that is no session",
    "126, 127": "the command cannot be run, or was not found",
    "129": "the terminal hung up",
    "other": "with a command, its own status: 128+N if signal N ended it",
}
_ENVIRONMENT = {
    "NO_COLOR": "turns colour off",
    "TMPDIR": "where a session without -w is kept while it lasts (default /var/tmp)",
    "XDG_CONFIG_HOME": "holds ptrace-tui/, with settings and themes (default ~/.config)",
}
_COMMAND = {"bash": "_ptrace_tui_command", "zsh": "_normal", "fish": "(__fish_complete_subcommand)"}
_BASH_COMMAND = '_ptrace_tui_command() { compgen -c -- "$1"; compgen -f -- "$1"; }'


def _roff(text: str) -> str:
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"}
    return re.sub(r"(?m)^\.", r"\\&.", text.translate(str.maketrans(escapes)))


def _entries(entries: Iterable[tuple[str, str]]) -> Iterator[str]:
    for term, meaning in entries:
        yield f".TP\n\\fB{_roff(term)}\\fR\n{_roff(meaning)}"


def _verbatim(text: str) -> str:
    return f".nf\n{_roff(text)}\n.fi"


def _option(action: argparse.Action) -> tuple[str, str]:
    value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
    values = [] if action.nargs == 0 else [value] if isinstance(value, str) else value
    return " ".join([", ".join(action.option_strings), *values]), (action.help or "") % ()


def man_page() -> str:
    from ptrace_tui.query.fields import FIELDS  # too slow an import for a shell's start-up

    parser = build_parser()
    usage = re.sub(r"(?m)^\s+", "", (parser.usage or "") % {"prog": parser.prog})
    summary = SUMMARY.rstrip(".")
    parts = [f'.TH PTRACE\\-TUI 1 "" "ptrace\\-tui {__version__}" "User Commands"']
    parts += [".SH NAME", f"ptrace\\-tui \\- {_roff(summary[:1].lower() + summary[1:])}"]
    parts += [".SH SYNOPSIS", _verbatim(usage)]
    parts += [".SH DESCRIPTION", _roff(_DESCRIPTION).replace("\n\n", "\n.PP\n"), ".SH OPTIONS"]
    for group in parser._action_groups:
        if shown := [a for a in group._group_actions if a.help != argparse.SUPPRESS]:
            parts += [f".SS {_roff((group.title or '').capitalize())}"]
            parts += _entries(map(_option, shown))
    parts += [".SH FILTERS", _roff(_FILTERS)]
    parts += _entries((name, field.help) for name, field in FIELDS.items())
    parts += _entries([("%CLASS", f"a class of calls, as for -e: {', '.join(CLASSES)}")])
    parts += [".SH EXIT STATUS", *_entries(_STATUSES.items())]
    parts += [".SH ENVIRONMENT", *_entries(_ENVIRONMENT.items())]
    examples = ((f"ptrace-tui {words}", why) for words, why in EXAMPLES.items())
    parts += [".SH EXAMPLES", *_entries(examples)]
    parts += [".SH SEE ALSO", r"\fBstrace\fR(1), \fBperf\-trace\fR(1), \fBsyscalls\fR(2)"]
    return "\n".join(part.rstrip("\n") for part in parts) + "\n"


def completion_script(shell: str) -> str:
    parser = build_parser()
    for action in parser._actions:
        if action.metavar in ("FILE", "PATH") or action.dest == "diff":
            action.complete = shtab.FILE  # type: ignore[attr-defined]
        elif action.dest == "calls":
            action.choices = [*sorted(all_names()), *(f"%{name}" for name in CLASSES)]
        elif action.dest == "probe":
            action.complete = probe_completion.ACTIONS  # type: ignore[attr-defined]
        elif action.dest == "command":
            action.help = "the command to trace"
            action.complete = _COMMAND  # type: ignore[attr-defined]
    if shell == "bash":
        script = shtab.complete(parser, shell, preamble=_BASH_COMMAND)
        return str(script) + probe_completion.BASH_WRAPPER
    return str(shtab.complete(parser, shell, preamble=probe_completion.FUNCTIONS[shell]))
