"""How long --tree --snapshot takes, on real servers and on thousands of threads. Run it as root.

python -m tests.bench.snapshot [--rounds N]
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.hangs import block_a_query
from tests.support.running import COMMAND, ENVIRONMENT, ROOT
from tests.support.servers import Nginx, PostgreSQL

# Keeps a worker of nginx busy, with requests that are sent without waiting for the replies.
LOAD = """
import socket, sys
while True:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as client:
        client.sendall(b"GET /0.html HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n" * 900)
        client.sendall(b"GET /0.html HTTP/1.0\\r\\n\\r\\n")
        while client.recv(1 << 20):
            pass
"""


def measure(label, pid, rounds):
    seconds = []
    for _ in range(rounds):
        began = time.monotonic()
        command = [*COMMAND, "--tree", "--snapshot", "-p", str(pid)]
        text = subprocess.check_output(command, env=ENVIRONMENT, text=True)
        seconds.append(time.monotonic() - began)
    found = text.splitlines()[1]
    print(f"| {label} | {statistics.median(seconds):.2f} s | {max(seconds):.2f} s | {found} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    print("| Target | Median | Slowest | Found |\n|---|---|---|---|")
    with contextlib.ExitStack() as stack:

        def directory():
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            path.chmod(0o755)
            return path

        def spawn(*command, **options):
            options = {"env": ENVIRONMENT, "stderr": subprocess.DEVNULL} | options
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
            stack.callback(process.terminate)
            return process

        nginx = Nginx(directory())
        master = spawn(*nginx.command, cwd=nginx.directory)
        nginx.workers(master.pid)
        measure("nginx, idle", master.pid, rounds)
        load = spawn(sys.executable, "-c", LOAD, nginx.port)
        measure("nginx, under load", master.pid, rounds)
        load.terminate()

        database = PostgreSQL(directory())
        postmaster = spawn(*database.command, cwd=database.directory)
        block_a_query(database, spawn)
        measure("PostgreSQL, a query blocked", postmaster.pid, rounds)

        program = directory() / "standing"
        source = ROOT / "tests" / "workloads" / "standing.c"
        subprocess.run(["gcc", "-O2", "-g", "-D_GNU_SOURCE", source, "-o", program], check=True)
        for count in (1000, 5000):
            crowd = spawn(program, "crowd", count, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            crowd.stdout.readline()
            measure(f"{count:,} threads at one mutex", crowd.pid, rounds)


if __name__ == "__main__":
    main()
