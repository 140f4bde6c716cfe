"""Every option in the help of strace and of perf trace works here, or names a remedy."""

import re
import shlex
import subprocess

import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.options.reading import settings_of
from ptrace_tui.cli.options.strace import strace_settings
from ptrace_tui.errors import UsageError
from tests.support.strace_lines import STRACE

# A value for each word that stands for one in a help, or for the option itself.
VALUES = {
    "VAR": "A",
    "PID": "7",
    "USERNAME": "nobody",
    "NAME": "x",
    "execve": "execve",
    "INTERRUPTIBLE": "2",
    "PATH": "/a",
    "COLUMN": "60",
    "FILE": "out",
    "STRSIZE": "200",
    "FORMAT": "raw",
    "OVERHEAD": "1",
    "SORTBY": "calls",
    "COLUMNS": "calls",
    "LIMIT": "9",
    "EXPR": "read",
    "trace": "read",
    "signal": "INT",
    "status": "failed",
    "read": "3",
    "write": "3",
    "trace-fds": "3",
    "abbrev": "all",
    "verbose": "all",
    "raw": "read",
    "quiet": "exit",
    "decode-fds": "path",
    "inject": "read:error=EIO",
    "fault": "read",
    "cpu": "0",
    "n": "5",
    "event": "read",
    "all": "maj",
    "name": "web",
    "file": "out",
    "pages": "8",
    "pid": "7",
    "tid": "7",
    "user": "nobody",
    "record_mode": "dwarf",
    "float": "1.5",
    "expr": "read",
    "filter": "failed",
    "CSV": "7",
    "BPF": "map",
}
REMEDY = re.compile(r"; |: \w")
NO_REMEDY = "unrecognized", "not recognized", "expected one", "invalid choice"


def strace_options():
    """As lists of words."""
    text = subprocess.run([*STRACE, "-h"], capture_output=True, text=True).stdout
    for line in re.findall(r"(?m)^ {2,3}(-\S.*?)(?: {2,}.*| (?=[a-z]{3,} [a-z]).*)?$", text):
        for form in re.split(r",? (?=-)", line.rstrip(",")):
            if found := re.match(r"(-e |--)([\w-]+)=(?:\[!\]|SET)", form):
                yield f"{found[1]}{found[2]}={VALUES[found[2]]}".split()
            elif found := re.match(r"(-[\w-]+)([ =])([A-Z]+|execve)", form):
                yield f"{found[1]}{found[2]}{VALUES[found[3]]}".split()
            else:
                yield re.sub(r"\[.*\]", "", form).removesuffix("=").split()


def perf_options():
    text = subprocess.run(["perf", "trace", "-h"], capture_output=True, text=True).stderr
    for short, long, value in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)(?: <(\w+))?", text):
        yield from ([flag, VALUES[value]] if value else [flag] for flag in (short, long) if flag)


def ours(words):
    return settings_of(parse_arguments(words))


@pytest.mark.parametrize(
    ("options", "parse"),
    [(strace_options, ours), (perf_options, ours), (strace_options, strace_settings)],
)
def test_each_option_works_or_names_a_remedy(options, parse, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tried, unanswered = list(options()), []
    assert len(tried) > 45
    for words in tried:
        words.extend(["-a"] * (words[0] == "--filter-pids"))
        targets = words[0].startswith(("-p", "--pid", "--attach", "--tid")) or "7" in words
        try:
            settings = parse(words if targets else [*words, "true"])
        except SystemExit as done:  # the help, or the version
            assert not done.code
        except UsageError as error:
            if not REMEDY.search(str(error)) or any(text in str(error) for text in NO_REMEDY):
                unanswered.append(f"{' '.join(words)}: {error}")
        else:
            command = ["true"] if isinstance(settings, str) else settings.tracing.request.command
            if command != ["true"] and not targets:
                unanswered.append(f"{' '.join(words)}: runs {command}")
    assert unanswered == []


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("-tt ls", "write -T"),
        ("-f -t ls", "write -T"),
        ("-ftt -p 1", "write -T"),
        ("-s 200 ls", "--string-limit N"),
        ("-p 1 -s200", "--string-limit N"),
        ("-fv ls", "--format json"),
        ("-C ls", "write -S"),
        ("-c -S calls ls", "--strace -c -S"),
        ("-c -w ls", "write -s"),
        ("-i ls", "write -k"),
        ("-i ls -l", "write -k"),
        ("-F ls", "-F maj"),
        ("record ls", "-w FILE"),
        ("record -a -- sleep 1", "-w FILE"),
        ("-o '|grep x' ls", "-o - | COMMAND"),
        ("-e raw=read ls", "--strace"),
        ("-f --strace ls", "first argument"),
        ("-e status=odd ls", "successful,failed"),
        ("-e signal=ODD ls", "signal=INT"),
        ("-e read=x ls", "read=3,5"),
        ("-e '/(' ls", "/^open"),
        ("-e inject=read ls", "error=ENOENT"),
        ("-e inject=read:error=ODD ls", "like ENOENT"),
        ("-e inject=read:error=1:retval=1 ls", "leave out the other"),
        ("-e inject=read:error=1:when=0 ls", "counting from 1"),
        ("-e inject=read:error=1:when=5..2 ls", "FIRST[..LAST]"),
        ("-e inject=read:poke_exit=@arg1=00 ls", "use strace"),
        ("-e fault=read:retval=1 ls", "it takes error, when"),
        ("-e fault=read -a", "only a command or -p PID"),
        ("-e fault=read -u nobody", "only a command or -p PID"),
        ("-e fault=read --engine bpf ls", "leave out --engine bpf"),
        ("-e fault=read -k ls", "drop one"),
        ("-E A=1 -p 1", "give one to run"),
        ("--strace -i ls", "-i of strace cannot be honoured"),
        ("--strace -e kvm=vcpu ls", "-e kvm= of strace"),
        ("--strace --nonesuch ls", "--nonesuch"),
        ("--strace -s x ls", "give a number"),
        ("--strace -ff -o '|cat' ls", "use -f"),
        ("--strace", "needs a command"),
    ],
)
def test_a_habit_is_answered_and_nothing_is_made(line, remedy, capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line)) == 2
    assert remedy in capfd.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_the_commands_own_options_are_left_alone():
    command = ["ls", "-v", "--color", "-tt", "--strace"]
    assert ours(["-f", *command]).tracing.request.command == command
    assert strace_settings(["-f", *command]).tracing.request.command == command


@pytest.mark.parametrize(
    ("words", "name"), [(["-w-x"], "-x"), (["-w=-x"], "-x"), (["-w", "-5"], "-5"), (["-wf"], "f")]
)
def test_a_file_with_an_odd_name_is_not_taken_for_a_habit(words, name):
    assert parse_arguments([*words, "true"]).save == name
