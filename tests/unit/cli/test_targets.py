"""From options to targets."""

import os
import shlex
import subprocess
import sys

import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.options.reading import settings_of
from ptrace_tui.control.cgroups import find_cgroup
from ptrace_tui.control.request import resolve
from ptrace_tui.errors import UsageError, UserError
from ptrace_tui.protocol import Request

ID = "3f9a" + "c" * 60


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-p 1 ls", "a command cannot go with -p"),
        ("-u root ls", "use --user"),
        ("-a -p 1", "-a cannot go with -p"),
        ("-t 1 -G x", "-t cannot go with -G"),
        ("-a --no-inherit", "--no-inherit cannot go with -a"),
        ("-C 0 --no-inherit", "-C by itself"),
        ("--user root -p 1", "use -u"),
        ("--filter-pids 1 ls", "--filter-pids needs"),
        ("-G ''", "empty name"),
        ("-e read", "give a command"),
    ],
)
def test_senseless_combinations_are_refused(line, message, capsys):
    assert main(shlex.split(line)) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-i file -p 1", "cannot go with -p"),
        ("-i file --remote host", "cannot go with --remote"),
        ("-w - -s true", "pipe it into ptrace-tui -i -"),
        ("-w - -i file", "give -w a file"),
    ],
)
def test_replays_and_streams_refuse_what_they_cannot_do(line, message, capsys):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "everything", "label"),
    [
        ("-C 0-1", True, "every process on CPU 0,1"),
        ("-C 1 -p 7,8", False, "pid 7,8 on CPU 1"),
        ("-a sleep 5", True, "every process during sleep 5"),
        ("-u www -G web", False, "user www cgroup web"),
    ],
)
def test_what_a_request_means(line, everything, label):
    request = settings_of(parse_arguments(line.split())).tracing.request
    assert (request.everything, request.label) == (everything, label)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (Request(processes=["99999999"]), "no process 99999999"),
        (Request(tids=[99999999]), "no thread 99999999"),
        (Request(processes=[str(os.getpid())]), "cannot trace itself"),
        (Request(user="no such user"), "there is no user"),
        (Request(command=["true"], cpus=[9999]), "there is no CPU 9999"),
    ],
)
def test_what_is_not_there_is_named(asked, message):
    with pytest.raises(UserError, match=message):
        resolve(asked)


def test_a_zombie_is_no_target(spawn):
    child = spawn("true")
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    with pytest.raises(UserError, match="has exited"):
        resolve(Request(processes=[str(child.pid)]))


@pytest.fixture
def cgroups(tmp_path):
    paths = ("system.slice/web.service/worker", f"system.slice/docker-{ID}.scope/init.scope")
    for path in (*paths, f"machine.slice/libpod-conmon-{ID}.scope", "a/twin", "b/twin"):
        (tmp_path / path).mkdir(parents=True)
    for directory in [tmp_path, *tmp_path.rglob("*")]:
        (directory / "cgroup.controllers").touch()
    return tmp_path


@pytest.mark.parametrize(
    "name", ["web", "web.service", "/system.slice/web.service/", "{}/system.slice/web.service"]
)
def test_a_cgroup_by_name_or_path(cgroups, name):
    assert find_cgroup(name.format(cgroups), cgroups) == f"{cgroups}/system.slice/web.service"


@pytest.mark.parametrize("name", [ID, ID[:12], f"containerd://{ID}"])
def test_a_cgroup_by_its_containers_id(cgroups, name):
    assert find_cgroup(name, cgroups) == f"{cgroups}/system.slice/docker-{ID}.scope"


@pytest.mark.parametrize(
    ("name", "message"), [("twin", "/a/twin\n  /b/twin"), ("cccc", "no cgroup")]
)
def test_a_cgroup_that_is_ambiguous_or_missing(cgroups, name, message):
    with pytest.raises(UsageError, match=message):
        find_cgroup(name, cgroups)


def test_the_collector_can_start_before_anything_heavy_is_imported():
    script = "import sys, ptrace_tui.cli.main, ptrace_tui.cli.jobs.dispatch\n"
    script += "print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
