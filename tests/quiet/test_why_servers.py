"""On real programs, the first cause is the one that was planted."""

import os
import re
import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.delays import MS, TRACER, alone, causes, cpu_quota, findings, objects
from tests.support.running import ROOT, run
from tests.support.servers import Nginx, PostgreSQL

pytestmark = pytest.mark.privileged

SERVICE = f"{sys.executable} {ROOT}/tests/workloads/service.py"
_CLIENT = """
import sys, time, urllib.request
for _ in range(int(sys.argv[2])):
    for patience in range(600, -1, -1):
        try:
            urllib.request.urlopen(sys.argv[1]).read()
            break
        except OSError:
            assert patience
            time.sleep(0.1)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def get(port, path="/", times=1):
    """A command that asks until the server is there."""
    return shlex.join([sys.executable, "-c", _CLIENT, f"http://127.0.0.1:{port}{path}", str(times)])


def attach(pids):
    """Commands that trace in the background, and that stop it."""
    start = f"{TRACER} --sched --sample -w session -p {pids} & tracer=$!"
    return f"{start}; until [ -e session ]; do sleep 0.05; done", "kill $tracer; wait $tracer"


@pytest.mark.parametrize("upstream_is_traced", [True, False])
def test_nginx_before_a_slow_upstream(tmp_path, upstream_is_traced):
    nginx, upstream = Nginx(tmp_path), free_port()
    settings = tmp_path / "nginx.conf"
    proxy = f"location / {{ proxy_pass http://127.0.0.1:{upstream}; }}"
    settings.write_text("master_process off;" + settings.read_text().replace("root .;", proxy))
    start, stop = attach("$nginx,$upstream" if upstream_is_traced else "$nginx")
    alone(
        f"{SERVICE} {upstream} & upstream=$!; {shlex.join(map(str, nginx.command))} & nginx=$!\n"
        f"{get(nginx.port)}; {start}; {get(nginx.port, '/slow')}; {stop}",
        tmp_path,
    )
    [asked] = objects(
        tmp_path / "session", "syscall", "--filter", "name == writev and data contains /slow"
    )
    first, *_ = causes(
        tmp_path / "session",
        f"comm == nginx and time > {asked['ts_ns']}ns and time < {asked['ts_ns'] + 500 * MS}ns",
    )
    assert first["ns"] == pytest.approx(1000 * MS, rel=0.1)
    if upstream_is_traced:
        assert (first["kind"], first["comm"][:6]) == ("sleep", "python")
    else:
        assert (first["kind"], first["woken_by"]["comm"][:6]) == ("outside", "python")


@pytest.fixture
def public_path():
    with tempfile.TemporaryDirectory() as name:  # users other than root cannot enter pytest's
        Path(name).chmod(0o755)
        yield Path(name)


def test_a_postgresql_row_lock(public_path):
    """After a second the waiter's timer makes it look for a deadlock, which is not the cause."""
    server = PostgreSQL(public_path)
    psql = shlex.join(map(str, server.psql))
    os.mkfifo(public_path / "holder")
    os.mkfifo(public_path / "waiter")
    start, stop = attach("$(cat holder.out),$(cat waiter.out)")
    alone(
        f"""
        {shlex.join(map(str, server.command))} &
        until {psql} -c 'create table t (n int); insert into t values (1)'; do sleep 0.1; done
        {psql} <holder >holder.out & exec 3>holder
        {psql} <waiter >waiter.out & exec 4>waiter
        echo 'select pg_backend_pid();' | tee /dev/fd/3 >&4
        until [ -s holder.out ] && [ -s waiter.out ]; do sleep 0.05; done
        {start}
        echo "begin; update t set n = 2; select 'locked'; select pg_sleep(2); commit;" >&3
        until grep -q locked holder.out; do sleep 0.01; done
        echo "update t set n = 3; select 'done';" >&4
        until grep -q done waiter.out; do sleep 0.01; done
        {stop}
        """,
        public_path,
    )
    holder, waiter = (
        int((public_path / f"{n}.out").read_text().split()[0]) for n in ("holder", "waiter")
    )
    for filter, ms in ((f"pid == {waiter}", 1000), (None, 2000)):
        first, *_ = causes(public_path / "session", filter)
        assert (first["kind"], first["pid"]) == ("sleep", holder)
        assert first["ns"] == pytest.approx(ms * MS, rel=0.1)
    assert "stalled-event-loop" not in findings(public_path / "session")


def test_a_python_service_under_a_quota(tmp_path):
    port, (start, stop) = free_port(), attach("$service")
    with cpu_quota(20) as through:
        alone(
            f"{through} {SERVICE} {port} & service=$!\n"
            f"{get(port)}; {start}; {get(port, times=12)}; {stop}",
            tmp_path,
        )
    first, *_ = causes(tmp_path / "session")
    assert (first["kind"], first["comm"][:6]) == ("throttled", "python")
    assert "throttled" in findings(tmp_path / "session")


@pytest.mark.parametrize(
    ("options", "computing"), [("", "between calls"), ("--sched --sample", "computing in")]
)
def test_a_stalled_asyncio_loop(tmp_path, options, computing):
    alone(f"{TRACER} {options} -w session {SERVICE} stalls", tmp_path)
    found = objects(tmp_path / "session", "finding", "--findings")
    stalls = [one for one in found if one["rule"] == "stalled-event-loop"]
    [slept] = (one for one in stalls if "in clock_nanosleep" in one["text"])
    assert re.search(r"stood still for [89]\d\d ms", slept["text"])
    if "starved" not in findings(tmp_path / "session"):  # else that is why the other took long
        assert [computing in one["text"] for one in stalls if one is not slept] == [True]
    assert "clock_nanosleep" in run("-i", tmp_path / "session", "--filter", slept["filter"]).stdout
