"""What --tls adds to a library's call, and how many brief children it misses.

python -m tests.bench.tls
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.probing import probes
from tests.support.pythons import DISTRIBUTIONS
from tests.support.running import ENVIRONMENT, run, trace_into
from tests.support.tls import ECHO, make_certificate, secure_nginx, streams_of

RUNS, TURNS, CHILDREN = 5, 20_000, 200


def call_costs(directory, certificate):
    command = [*map(str, (DISTRIBUTIONS, ECHO, certificate, "timed", 1, TURNS))]

    def microseconds(options):
        if options is None:
            return float(subprocess.check_output(command, env=ENVIRONMENT))
        return float(run("-w", directory / "cost.ptui", *options, *command).stdout)

    ways = {
        "untraced": None,
        "syscalls": ["--string-limit", "4096"],
        "two probes": probes("libssl:SSL_read_ex%return", "libssl:SSL_write_ex%return"),
        "--tls --no-syscalls": ["--tls", "--no-syscalls"],
        "--tls": ["--tls"],
    }
    for label, options in ways.items():
        print(f"{label:22}{statistics.median(microseconds(options) for _ in range(RUNS)):6.1f} µs")


def start_up(directory):
    def seconds(options):
        began = time.perf_counter()
        run("-w", directory / "start.ptui", *options, "true")
        return time.perf_counter() - began

    for options in ([], ["--tls"]):
        took = statistics.median(seconds(options) for _ in range(RUNS))
        print(f"{' '.join([*options, 'true']):22}{took:6.2f} s")


def brief_children(directory, certificate):
    server = secure_nginx(directory, certificate)
    with subprocess.Popen(list(map(str, server.command)), env=ENVIRONMENT) as process:
        try:
            server.wait_until_ready()
            fetch = f"curl -sk https://127.0.0.1:{server.port}/0.html"
            script = f"for i in $(seq {CHILDREN}); do {fetch}; done"
            rows = trace_into(directory, "--tls", "sh", "-c", script).rows
        finally:
            process.terminate()
    whole = sum(stream[0]["name"] == "SSL_write" for stream in streams_of(rows))
    print(f"{whole} of {CHILDREN} runs of curl have their request")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        certificate = make_certificate(Path(name))
        call_costs(Path(name), certificate)
        start_up(Path(name))
        brief_children(Path(name), certificate)
