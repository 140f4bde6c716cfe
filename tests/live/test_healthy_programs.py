"""Well-known programs at their ordinary work give no finding."""

import signal
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.answers import answers
from tests.support.running import PATIENCE, load_session, run
from tests.support.servers import (
    WORKLOADS,
    GoServer,
    Nginx,
    PostgreSQL,
    PythonServer,
    Redis,
    build_go,
)

pytestmark = pytest.mark.privileged

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module", params=[Nginx, PostgreSQL, Redis, GoServer, PythonServer])
def prepared(request):
    with tempfile.TemporaryDirectory() as name:  # users other than root cannot enter pytest's
        Path(name).chmod(0o755)
        yield request.param(Path(name))


@pytest.fixture
def server(prepared):
    yield prepared
    prepared.hang_up()


def findings(path):
    session = load_session(path)
    assert session.totals.syscalls > 1000
    return [finding["text"] for finding in answers(session, "findings")]


def test_a_server_from_its_start_to_its_end(server, attach):
    tracer = attach("--", *server.command, cwd=server.directory, **QUIET)
    try:
        server.wait_until_ready()
        server.work()
    finally:
        tracer.terminate()
    assert tracer.wait(PATIENCE) in (0, 143)
    assert findings(tracer.session) == []


def test_a_server_that_is_attached_to_while_busy(server, spawn, attach):
    process = spawn(*server.command, cwd=server.directory, **QUIET)
    attached = threading.Event()

    def keep_busy():
        while not attached.is_set():
            server.work()
            server.hang_up()
        server.work()

    try:
        server.wait_until_ready()
        pids = ",".join(map(str, [process.pid, *server.workers(process.pid)]))
        with ThreadPoolExecutor() as pool:
            load = pool.submit(keep_busy)
            try:
                tracer = attach("-p", pids, **QUIET)
            finally:
                attached.set()
            load.result()
        tracer.send_signal(signal.SIGINT)
        tracer.wait(PATIENCE)
    finally:
        process.terminate()
        process.wait(PATIENCE)
    assert findings(tracer.session) == []


@pytest.mark.parametrize("script", ["git.sh", "make.sh"])
def test_a_tool_at_its_daily_work(script, tmp_path):
    done = run("-w", "saved", "sh", "-e", WORKLOADS / script, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert findings(tmp_path / "saved") == []


def test_a_go_program_whose_goroutines_hand_work_to_each_other(tmp_path):
    build_go("pipeline", tmp_path)
    assert run("-w", "saved", "./pipeline", cwd=tmp_path).returncode == 0
    assert findings(tmp_path / "saved") == []
