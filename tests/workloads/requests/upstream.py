"""A web server with a page that is slow to begin, one that is slow to end, and one that hangs."""

import http.server
import time


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep({"/slow": 1, "/dead": 600}.get(self.path, 0))
        self.send_response(200)
        self.send_header("Content-Length", "3000")
        self.send_header("Set-Cookie", "session=Zq9Xw7Jv5Kk3")
        self.end_headers()
        for part in range(3):
            time.sleep(0.75 if part and self.path == "/drip" else 0)
            self.wfile.write(bytes(1000))

    def log_message(self, *_):
        pass


http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
