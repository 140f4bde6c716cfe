"""`service.py stalls`: an event loop with a sleep and a computation in it.

`service.py PORT`: a web server whose every page takes 40 ms of CPU.
"""

import asyncio
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20_000))


async def stalls():
    await asyncio.sleep(0.3)
    time.sleep(0.8)
    await asyncio.sleep(0.3)
    compute(0.6)
    await asyncio.sleep(0.01)


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/slow":
            time.sleep(1)
        else:
            compute(0.04)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


if sys.argv[1] == "stalls":
    asyncio.run(stalls())
    time.sleep(0.3)  # the loop is closed
else:
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Page).serve_forever()
