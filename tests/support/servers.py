"""Real servers on loopback, each with clients that put it under load."""

import contextlib
import http.client
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.running import ENVIRONMENT, PATIENCE, ROOT, children, wait_until

CLIENTS = 25
WORKLOADS = ROOT / "tests" / "workloads" / "healthy"
_AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def build_go(name, directory):
    command = "go", "build", WORKLOADS / f"{name}.go"
    subprocess.run(command, cwd=directory, env=ENVIRONMENT | {"HOME": str(directory)}, check=True)


def _has(path, *words):
    with contextlib.suppress(OSError):  # a backend may end meanwhile
        return any(word in path.read_bytes() for word in words)
    return False


class Server:
    """Making one prepares its directory. `command` runs it there, until SIGTERM."""

    command: list

    def __init__(self, directory):
        self.directory = directory
        self.idle = []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def run(self, *command, **variables):
        options = {"cwd": self.directory, "timeout": 2 * PATIENCE, "capture_output": True}
        done = subprocess.run(list(map(str, command)), env=ENVIRONMENT | variables, **options)
        assert done.returncode == 0, done.stderr

    def answers(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def wait_until_ready(self):
        wait_until(self.answers, "the server to answer")

    def work(self):
        """One round of load, from `CLIENTS` clients. Those that stay connected are in `idle`."""
        raise NotImplementedError

    def workers(self, pid):
        """The children that last as long as the server."""
        return []

    def hang_up(self):
        while self.idle:
            self.idle.pop().close()


class WebServer(Server):
    def __init__(self, directory):
        super().__init__(directory)
        for page in range(CLIENTS):
            (directory / f"{page}.html").write_text("<p>A page.</p>\n" * (1 + page**2))

    def _browse(self, page):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        for path, status in [(f"/{page}.html", 200)] * 8 + [("/missing", 404), ("/0.html", 200)]:
            client.request("GET", path)
            with client.getresponse() as reply:
                assert reply.status == status and reply.read()
        return client

    def work(self):
        with ThreadPoolExecutor(CLIENTS) as pool:
            self.idle += pool.map(self._browse, range(CLIENTS))


class Nginx(WebServer):
    def __init__(self, directory):
        super().__init__(directory)
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (directory / "nginx.conf").write_text(
            "daemon off; worker_processes 2; pid nginx.pid; events {}\n"
            "http { access_log access.log; sendfile on; open_file_cache max=100;\n"
            + "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
            + f"server {{ listen 127.0.0.1:{self.port}; root .; }} }}\n"
        )
        self.command = ["nginx", "-p", directory, "-c", "nginx.conf", "-e", "error.log"]

    def workers(self, pid):
        wait_until(lambda: len(children(pid)) == 2, "both workers")
        return children(pid)


class GoServer(WebServer):
    def __init__(self, directory):
        super().__init__(directory)
        build_go("server", directory)
        self.command = ["./server", self.port]


class PythonServer(WebServer):
    def __init__(self, directory):
        super().__init__(directory)
        self.command = [sys.executable, WORKLOADS / "server.py", self.port]


class Redis(Server):
    def __init__(self, directory):
        super().__init__(directory)
        self.command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port]
        self.command += ["--appendonly", "yes"]

    def work(self):
        self.run("redis-benchmark", "-p", self.port, "-n", 500, "-t", "ping,set,get,incr,lpush")
        self.run("redis-cli", "-p", self.port, "bgsave", "schedule")
        for _ in range(CLIENTS):
            self.idle.append(client := socket.create_connection(("127.0.0.1", self.port)))
            client.sendall(b"PING\r\n")
            assert client.recv(64) == b"+PONG\r\n"


class PostgreSQL(Server):
    def __init__(self, directory):
        super().__init__(directory)
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._address = "-h", "127.0.0.1", "-p", self.port, "-U", "nobody"
        self.psql = self._programs / "psql", "-qAt", *self._address, "postgres"
        self.run("chown", "nobody", ".")
        self.run(*_AS_NOBODY, self._programs / "initdb", "--no-sync", "--auth=trust", "data")
        self.command = [*_AS_NOBODY, self._programs / "postgres", "-D", "data", "-F", "-k", ""]
        self.command += ["-h", "127.0.0.1", "-p", self.port]

    def answers(self):
        ask = [self._programs / "pg_isready", "-q", *self._address]
        return subprocess.run(list(map(str, ask)), env=ENVIRONMENT).returncode == 0

    def workers(self, pid):
        titles = {child: Path(f"/proc/{child}/cmdline") for child in children(pid)}
        return [child for child, title in titles.items() if _has(title, b"writer", b"checkpointer")]

    def work(self):
        pgbench = self._programs / "pgbench", *self._address
        self.run(*pgbench, "--initialize", "--init-steps=dtGvp", "postgres")
        self.run(*pgbench, f"--client={CLIENTS}", "--transactions=4", "postgres")
        tables = "".join(f"create temp table t{number} (a int);" for number in range(CLIENTS))
        for command in (tables, "vacuum analyze", "checkpoint"):
            self.run(*self.psql, "-c", command)
