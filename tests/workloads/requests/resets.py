"""A client that polls before it reads, of a server that resets it, and then of one that closes."""

import select
import socket
import struct
import threading
import time

listener = socket.create_server(("127.0.0.1", 0))


def serve():
    for resets in (True, False):
        with listener.accept()[0] as peer:
            peer.recv(99)
            time.sleep(0.3)
            if resets:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            else:
                peer.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")


threading.Thread(target=serve).start()
for path in (b"/reset", b"/served"):
    with socket.create_connection(listener.getsockname()) as link:
        link.sendall(b"GET %s HTTP/1.1\r\n\r\n" % path)
        link.shutdown(socket.SHUT_WR)
        select.select([link], [], [])
        time.sleep(0.1)
        try:
            link.recv(99)
        except ConnectionResetError:
            continue
