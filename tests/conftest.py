import functools
import os
import signal
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from ptrace_tui.collector.bpf.loader.bcc_package import find_bcc
from tests.support.running import COMMAND, ENVIRONMENT, ROOT, trace_into, wait_until

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job starts with Ctrl+C ignored, and every workload would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged") and (os.geteuid() != 0 or not find_bcc()):
        pytest.skip("needs root and bcc")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("PTRACE_TUI_STRICT") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which PTRACE_TUI_STRICT forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("storm", "-m32") compiles tests/workloads/storm.c, once, and gives the program."""

    @functools.cache
    def compile_workload(name, *flags):
        source = ROOT / "tests" / "workloads" / f"{name}.c"
        program = tmp_path_factory.mktemp("build") / source.stem
        command = ["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", source, "-o", program, *flags]
        if "-m32" in flags:  # the kernel's asm/ headers serve both widths
            command += ["-idirafter", "/usr/include/x86_64-linux-gnu"]
        subprocess.run(command, check=True)
        return program

    return compile_workload


@pytest.fixture(scope="session")
def trace(tmp_path_factory):
    """trace("-e", "openat", "ls") gives a Traced. Each costs a compile: share one among tests."""
    return lambda *args, **options: trace_into(tmp_path_factory.mktemp("trace"), *args, **options)


@pytest.fixture
def spawn(tmp_path):
    """Starts a process that is ended, by its id, when the test is over."""
    started = []

    def start(*command, **options):
        defaults = {"env": ENVIRONMENT, "cwd": tmp_path, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen(list(map(str, command)), **defaults | options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()


@pytest.fixture
def attach(spawn, tmp_path):
    """Starts ptrace-tui with `-w`, and returns once it is tracing. Its file is `.session`."""

    def start(*args, name="session.ptui", **options):
        session = tmp_path / name
        tracer = spawn(*COMMAND, "-w", session, *args, **options)
        wait_until(lambda: session.exists() or tracer.poll() is not None, "tracing to start")
        assert session.exists(), "the tracer ended before it began"
        tracer.session = session
        return tracer

    return start
