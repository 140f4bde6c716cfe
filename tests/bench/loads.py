"""The workloads that tracers are compared on."""

import contextlib
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.running import ROOT, wait_until


def compile_workload(name, directory):
    program = directory / name
    source = ROOT / "tests" / "workloads" / f"{name}.c"
    subprocess.run(["gcc", "-O2", "-pthread", source, "-o", program], check=True)
    return program


@dataclass
class Load:
    name: str
    command: list
    directory: Path
    calls: int = 0  # if known: the result is then given in ns a call
    smaller: "Load | None" = None  # the same with fewer calls, for the slow tracers

    def seconds(self, tracer):
        """How long the load takes when `tracer`, a command's first words, runs it."""
        took = self.directory / "took"
        took.unlink(missing_ok=True)
        with self.running([*tracer, self.directory / "timed", took, *self.command]):
            pass
        return int(took.read_text()) / 1e9

    @contextlib.contextmanager
    def running(self, command):
        with (
            open(self.directory / "log", "wb") as log,
            subprocess.Popen(
                list(map(str, command)), cwd=self.directory, stdout=subprocess.DEVNULL, stderr=log
            ),
        ):
            yield


class Redis(Load):
    """The server is traced, and the client that is timed is not."""

    def seconds(self, tracer):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        server = [shutil.which("redis-server"), "--bind", "127.0.0.1", "--port", port]
        client = ["-h", "127.0.0.1", "-p", port]

        def tell(*words):
            return subprocess.run(["redis-cli", *client, *words], capture_output=True).stdout

        with self.running([*tracer, *server]):
            try:
                wait_until(lambda: tell("ping") == b"PONG\n", "Redis to start")
                start = time.perf_counter()
                subprocess.run([*self.command, *client], stdout=subprocess.DEVNULL, check=True)
                return time.perf_counter() - start
            finally:
                tell("shutdown", "nosave")


def make_tree(directory):
    for outer in range(40):
        for inner in range(25):
            folder = directory / "tree" / f"package{outer}" / f"module{inner}"
            folder.mkdir(parents=True)
            for index in range(20):
                (folder / f"source_{outer * inner + index}.txt").write_text(f"{folder}\n" * 40)


def make_project(directory):
    for index in range(16):
        lines = (f"int f{index}_{n}(char *s) {{ return puts(s) * {n}; }}\n" for n in range(40))
        (directory / f"unit{index}.c").write_text("#include <stdio.h>\n" + "".join(lines))
    (directory / "Makefile").write_text("CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")


def make_loads(directory):
    storm = compile_workload("storm", directory)
    compile_workload("timed", directory)
    make_tree(directory)
    make_project(directory)

    def sized(name, command, calls):
        smaller = Load(name, command(calls // 25), directory, calls // 25)
        return Load(name, command(calls), directory, calls, smaller)

    def dd(calls):
        return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={calls // 2}", "status=none"]

    return [
        sized("storm", lambda calls: [storm, calls], 1_000_000),
        sized("dd", dd, 500_000),
        Load("find", ["find", "tree", "-size", "+1M"], directory),
        Load("tar", ["tar", "cf", "/dev/zero", "tree"], directory),
        Load("compile", ["make", "-sB", "-j2"], directory),
        Redis("redis", ["redis-benchmark", "-q", "-n", "20000", "-t", "set"], directory),
    ]
