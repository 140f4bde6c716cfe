"""Serves the current directory over HTTP on a loopback port, a thread a client, until SIGTERM."""

import http.server
import signal
import sys


class KeepAlive(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
Server(("127.0.0.1", int(sys.argv[1])), KeepAlive).serve_forever()
