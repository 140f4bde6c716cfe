"""What the tests of probes share."""

import os
import subprocess

import numpy as np

from ptrace_tui.system.linux import kernel_version
from tests.support.running import PATIENCE, ROOT, load_session, read_json, run, wait_until

WORKLOADS = ROOT / "tests" / "workloads"
SOURCES = [WORKLOADS / "probed.c", WORKLOADS / "probed_twin.c"]
PROBES_OUTLIVE_THREADS = kernel_version(os.uname().release) >= (6, 12)


def build_probed(build, *flags):
    return build("probed", SOURCES[1], *flags)


def build_throwing(directory):
    program = directory / "throwing"
    subprocess.run(["g++", "-O2", "-g", WORKLOADS / "probed_throw.cc", "-o", program], check=True)
    return program


def line_marked(mark):
    lines = SOURCES[0].read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"LINE: {mark}" in line)


def probes(*specs):
    """The options for a trace of these alone."""
    return ["--no-syscalls", *(word for spec in specs for word in ("--probe", spec))]


def hits(rows, name):
    return [row for row in rows if row["type"] == "probe" and row["name"] == name]


class Puppet:
    """tests/workloads/probed.c, taking orders."""

    def __init__(self, spawn, program, *prefix):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.process = spawn(*prefix, program, "obey", **pipes)
        self.pid = self.order(".")

    def order(self, letters):
        """Gives the pid of the process that obeyed the last."""
        self.process.stdin.write(letters.encode())
        return [int(self.process.stdout.readline()) for _ in letters][-1]

    def end(self):
        self.process.stdin.close()
        return self.process.wait()


def rows_of(tracer):
    """Once its targets have ended."""
    wait_until(lambda: tracer.poll() is not None, "the tracer to end")
    assert tracer.returncode == 0
    output = tracer.session.with_suffix(".jsonl")
    tracer.warnings = run("-i", tracer.session, "--format", "json", "-o", output).stderr
    return read_json(output)


def check_tracers_keep_apart(program, spawn, attach):
    """The kernel runs every return probe on a function, whichever process it was set for."""
    puppets = [Puppet(spawn, program) for _ in range(2)]
    options = probes(f"{program}:relay%return")
    tracers = [attach(*options, "-p", p.pid, name=f"{p.pid}.ptui") for p in puppets]
    both = attach(*options, "-p", ",".join(str(puppet.pid) for puppet in puppets))
    for puppet in puppets:
        puppet.order("ccc")
    assert [puppet.end() for puppet in puppets] == [0, 0]
    expected = [[(puppet.pid, -puppet.pid)] * 3 for puppet in puppets]
    seen = [
        [(row["pid"], row["ret"]) for row in hits(rows_of(t), "relay")] for t in (*tracers, both)
    ]
    assert seen == [*expected, expected[0] + expected[1]]


def tids_with(session, name):
    codes = [code for code, call in enumerate(session.calls) if call.name == name]
    threads = np.unique(session.columns.thread[np.isin(session.columns.call, codes)])
    return {session.threads[thread].tid for thread in threads}


class Busy:
    """tests/workloads/busy.c, whose function is being called whenever a tracer comes."""

    def __init__(self, spawn, program, *prefix):
        process = spawn("nice", *prefix, program, stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"ready\n"
        self._program, self.pid = program, process.pid
        self.threads = {int(name) for name in os.listdir(f"/proc/{self.pid}/task")}

    def check_all_show(self, attach, *options):
        probe = "--probe", f"{self._program}:spin%return"
        tracer = attach(*probe, *options, "--time-limit", f"{PATIENCE / 3}s")

        def shown():
            session = load_session(tracer.session)
            return tids_with(session, "spin") & tids_with(session, "sched_yield")

        wait_until(lambda: shown() == self.threads or tracer.poll() is not None)
        tracer.terminate()
        tracer.wait()
        assert shown() == self.threads
        tracer.session.unlink()
