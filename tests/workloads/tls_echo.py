"""Echoes over TLS, as both ends. A message begins with its client's port, so it names its socket.

Usage: tls_echo.py CERTIFICATE MODE [CONNECTIONS [TURNS]]
"""

import asyncio
import os
import socket
import sys
import threading
import time

certificate, mode = sys.argv[1:3]
connections, turns = map(int, [*sys.argv[3:], 3, 3][:2])


def contexts():
    import ssl  # only now is the library loaded

    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(certificate)
    return server, ssl.create_default_context(cafile=certificate)


def pause():
    """For a tracer to attach."""
    print("ready", flush=True)
    sys.stdin.readline()


def message(port, turn):
    return b"%d %d %s\n" % (port, turn, b"." * (port % 7 * 40))


def pair(listener, server, client):
    """The two ends of a connection."""
    ends = []
    accepting = threading.Thread(
        target=lambda: ends.append(server.wrap_socket(listener.accept()[0], server_side=True))
    )
    accepting.start()
    plain = socket.create_connection(listener.getsockname())
    near = client.wrap_socket(plain, server_hostname="127.0.0.1")
    accepting.join()
    for end in (near, ends[0]):
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return near, ends[0]


def exchange(near, far, turn):
    near.sendall(message(near.getsockname()[1], turn))
    far.sendall(far.recv(4096))
    near.recv(4096)


def blocking():
    """One connection after another, so that the library uses the same addresses again."""
    both, listener = contexts(), socket.create_server(("127.0.0.1", 0))
    for _ in range(connections):
        near, far = pair(listener, *both)
        with near, far:
            for turn in range(turns):
                exchange(near, far, turn)


def late():
    pause()
    blocking()


def forking():
    """The child goes on with a connection that its parent has closed."""
    near, far = pair(socket.create_server(("127.0.0.1", 0)), *contexts())
    exchange(near, far, 0)
    if not os.fork():
        time.sleep(0.3)
        exchange(near, far, 1)
        os._exit(0)
    near.close()
    far.close()
    os.wait()


def timed():
    """Prints the microseconds that a call takes."""
    near, far = pair(socket.create_server(("127.0.0.1", 0)), *contexts())
    began = time.thread_time()
    for turn in range(turns):
        exchange(near, far, turn)
    print((time.thread_time() - began) / turns / 4 * 1e6)


async def event_loop(pauses):
    async def echo(reader, writer):
        while line := await reader.readline():
            writer.write(line)
        writer.close()

    async def talk(reader, writer):
        for turn in range(turns):
            writer.write(message(writer.get_extra_info("sockname")[1], turn))
            await reader.readline()
        writer.close()
        await writer.wait_closed()

    server, client = contexts()
    listener = await asyncio.start_server(echo, "127.0.0.1", 0, ssl=server)
    address = listener.sockets[0].getsockname()
    opening = (asyncio.open_connection(*address, ssl=client) for _ in range(connections))
    streams = await asyncio.gather(*opening)
    if pauses:
        await asyncio.sleep(0.1)
        pause()
    await asyncio.gather(*(talk(*both) for both in streams))


if mode.startswith("asyncio"):
    asyncio.run(event_loop(pauses=mode == "asyncio-open"))
else:
    {"blocking": blocking, "late": late, "forking": forking, "timed": timed}[mode]()
