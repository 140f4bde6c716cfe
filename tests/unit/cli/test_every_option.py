"""Every option in every job: it changes the result, is named in a message, or is true already."""

import os
import shlex

import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.cli.options.parser import build_parser
from ptrace_tui.errors import UserError
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import OUT, Field
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder

VALUES = {
    "-p": "1",
    "-t": "1",
    "-u": "12345",
    "-G": "web",
    "-C": "0",
    "--filter-pids": "1",
    "--user": "nobody",
    "--remote": "far",
    "-i": "b",
    "-e": "read",
    "--duration": "1",
    "--string-limit": "0",
    "--sample-rate": "99",
    "--probe": "libc:getppid",
    "--probe-list": "libc:getppid",
    "--tracepoint-list": "task:*",
    "-F": "maj",
    "--filter": "pid=9",
    "-P": "/etc/hosts",
    "--theme": "light",
    "--color": "always",
    "-w": "saved",
    "-o": "written",
    "--format": "json",
    "--summary-mode": "thread",
    "--report": "time",
    "--keep": "1s",
    "--trigger": "failed",
    "--after": "1s",
    "--catches": "2",
    "--max-events": "1",
    "--time-limit": "1ms",
    "--max-size": "1M",
    "--engine": "ptrace",
    "--buffers": "pid",
    "-m": "8",
    "--diff": "a b",
    "--completion": "fish",
    "-E": "A=1",
    "--inject": "read:error=EIO",
    "-D": "50",
    "--call-graph": "dwarf",
    "--max-stack": "2",
    "--status": "failed",
    "--signal": "none",
    "--read": "3",
    "--write": "3",
}
ENDS_AT_ONCE = ("-h", "--version")
OPTIONS = {
    action.option_strings[0]: action
    for action in build_parser()._actions
    if action.option_strings and action.option_strings[0] not in ENDS_AT_ONCE
}
# A trace and the screen stop short of starting here, so what they show is not compared.
SHOWING = "--filter -P -T --show-prefix --all-frames --color -z --status --signal --no-comm"
PRINTING = "-o --format -s -S --errno-summary --summary-mode --findings --report"
# Each job's command line, and the options that cannot be seen to change its result.
JOBS = {
    "--man": "",
    "--completion bash": "",
    "--doctor": "",
    "--serve": "",
    "--diff a b": "--signal",
    "--probe-list libc:getpid": "-p -t",
    "--dry-run --probe libc:getpid": "-p -t",
    "-i a": "--all-frames --max-stack",
    "-i a -s": "--signal",
    "-i a --report time": "-e -Z -z -D --status --signal --max-stack",
    "-i a -w copy": "",
    "--demo -s": "-P -D --signal",
    "-w - -p 7": "",
    "-w copy -p 7": PRINTING,
    "-w copy --keep 2s -p 7": "",
    "-p 7": f"{SHOWING} {PRINTING} -w",
    "--snapshot -p 7": f"{SHOWING} {PRINTING} -w -k --call-graph --max-stack",
    "--snapshot -i a": "--show-prefix --all-frames --max-stack",
    "screen -i a": f"{SHOWING} --theme -e -Z --duration --no-syscalls -D --max-stack",
    "screen -p 7": f"{SHOWING} {PRINTING} --theme -w",
}
TRUE_ALREADY = ("-f", "--no-tui")


class Started(UserError):
    status = 99


@pytest.fixture
def outcome(tmp_path, monkeypatch, capfd):
    """Runs a line in this process: its status, its messages, and all else that comes of it."""
    monkeypatch.chdir(tmp_path)
    for name, errno in (("a", 2), ("b", 13)):
        builder = SessionBuilder()
        hosts = builder.name(b"/etc/hosts")
        builder.row(Kind.EXEC)
        builder.call("openat", -100, 1, 1, result=-errno, file=hosts)
        builder.call("read", 3, result=errno - 2, gap=10**8)
        builder.call("fsync", 3, result=-errno, dur=10**7, gap=10**8)
        builder.call("write", 3, 1, 1, result=1, fields=[Field(1, Part.DATA, 0, 0, b"x")])
        builder.call("read", 3, 1, 1, result=1, fields=[Field(1, Part.DATA, OUT, 0, b"x")])
        builder.row(Kind.SIGNAL, number=errno)
        builder.call(f"get{'p' if name == 'a' else 'u'}id")
        builder.save(tmp_path / name)
    effects = []

    def note(name):
        return lambda *_: effects.append(name) or 0

    def start(tracing, *_, **__):
        effects.append(tracing)
        raise Started("")

    monkeypatch.setattr("ptrace_tui.cli.jobs.source.start_trace", start)
    monkeypatch.setattr("ptrace_tui.cli.jobs.catching.start_trace", start)
    monkeypatch.setattr("ptrace_tui.cli.jobs.screen.run_screen", note("screen"))
    monkeypatch.setattr("ptrace_tui.cli.jobs.doctor.run_doctor", note("doctor"))
    monkeypatch.setattr("ptrace_tui.control.agent.serve", note("serve"))
    monkeypatch.setattr("ptrace_tui.cli.jobs.probes._owners", lambda _: Owners())

    def run(line):
        on_screen = line.startswith("screen ")
        monkeypatch.setattr("os.isatty", lambda descriptor: on_screen and descriptor in (0, 1))
        effects.clear()
        status = main(shlex.split(line.removeprefix("screen ")))
        out, err = capfd.readouterr()
        for name in sorted(set(os.listdir()) - {"a", "b"}):
            effects.append((name, (tmp_path / name).read_bytes()))
            os.unlink(name)
        return status, err, (out, effects[:])

    return run


def test_every_option_that_takes_a_value_is_tried():
    assert {flag for flag, action in OPTIONS.items() if action.nargs != 0} == set(VALUES)


@pytest.mark.parametrize("job", JOBS)
def test_no_option_is_ignored_in_silence(job, outcome):
    plain = outcome(job)
    assert plain[0] != 2, plain[1]
    ignored = []
    for flag in OPTIONS.keys() - {*job.split(), *JOBS[job].split(), *TRUE_ALREADY}:
        status, said, _ = result = outcome(f"{job} {flag} {VALUES.get(flag, '')}")
        if status == 2:
            assert said.count("\n") == 1, said
        elif result == plain:
            ignored.append(flag)
    assert sorted(ignored) == []


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-w - --report time true", "cannot go with --report"),
        ("--diff a b -p 1", "cannot go with -p"),
        ("--diff a b --report time", "cannot go with --report"),
        ("--diff a b ls", "cannot go with a command"),
        ("--man ls", "cannot go with a command"),
        ("-i a --stacks", "cannot go with --stacks"),
        ("--doctor --remote db1", "ssh db1 ptrace-tui --doctor"),
        ("-w '' true", "-w was given an empty name"),
        ("--probe-list ''", "--probe-list was given an empty name"),
        ("--no-syscalls -e read true", "--no-syscalls cannot go with -e"),
        ("screen --remote db1", "needs a command or -p"),
        ("screen -i a --max-events 1", "add --no-tui"),
        ("screen -i a -w a", "-w would replace the session that -i reads"),
    ],
)
def test_a_refusal_names_the_option_and_does_nothing(line, said, outcome):
    status, message, effects = outcome(line)
    assert (status, effects) == (2, ("", []))
    assert said in message


@pytest.mark.parametrize(
    ("line", "extra", "said"),
    [
        ("-i a", "--theme light", "--theme has no effect"),
        ("-i a", "--engine ptrace", "--engine has no effect"),
        ("-i a -s", "-T", "-T has no effect: no rows are printed"),
        ("-i a --format json", "--color always", "--color has no effect"),
        ("--dry-run --probe libc:getpid", "-e read", "-e has no effect"),
        ("-i a --filter failed", "--filter fsync", "--filter is given more than once"),
        ("-i a --format json", "--color never --no-tui -f --show-prefix", ""),
    ],
)
def test_what_only_sets_a_look_or_is_overridden_still_runs(line, extra, said, outcome):
    status, message, effects = outcome(f"{extra} {line}")
    assert (status, effects) == (0, outcome(line)[2])
    assert (said in message, message.count("\n")) == (True, int(bool(said)))
