"""A service that has one bad moment for each line on its input. It ends with that.

Meanwhile a thread makes a call every 10 ms, and others wait for work.
"""

import contextlib
import fcntl
import http.server
import os
import select
import sys
import threading
import time
import urllib.request


def beat():
    while True:
        os.getppid()
        time.sleep(0.01)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(1.5 if self.path == "/slow" else 0)
        self.send_response(204)
        self.end_headers()


def fail():
    with contextlib.suppress(OSError):
        os.read(log, 1)


def hang():
    first, second = (os.open("lock", os.O_RDWR | os.O_CREAT) for _ in range(2))
    fcntl.flock(first, fcntl.LOCK_EX)
    threading.Thread(target=fcntl.flock, args=(second, fcntl.LOCK_EX), daemon=True).start()


def ask():
    for path in ("quick", "slow", "quick"):
        urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/{path}").close()


log = os.open("night.log", os.O_WRONLY | os.O_CREAT)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
for work in (beat, server.serve_forever, select.epoll().poll, threading.Event().wait):
    threading.Thread(target=work, daemon=True).start()
os.write(log, b"ready")
for line in sys.stdin:
    {"fail": fail, "hang": hang, "ask": ask}[line.strip()]()
