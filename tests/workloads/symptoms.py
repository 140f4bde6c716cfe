"""Has the symptom that its argument names, and keeps it until it is ended."""

import asyncio
import contextlib
import ctypes
import fcntl
import os
import resource
import socket
import subprocess
import sys
import time


def pipe_deadlock():
    cat = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    cat.stdin.write(bytes(1 << 20))


def held_lock():
    with open("orders.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.Popen(["flock", "orders.lock", "true"])
        time.sleep(1000)


def missing_library():
    ctypes.CDLL("libpricing.so.3")


def spinning():
    while True:
        pass


def _with_a_loop(stall):
    async def serve():
        await asyncio.sleep(0.01)
        stall()
        await asyncio.sleep(1000)

    asyncio.run(serve())


def blocked_loop():
    _with_a_loop(lambda: time.sleep(1000))


def computing_loop():
    _with_a_loop(spinning)


def unanswered_query():
    with socket.create_server(("127.0.0.1", 0)) as server:
        if not os.fork():
            with server.accept()[0]:
                time.sleep(1000)
        client = socket.create_connection(server.getsockname())
        query = b"select * from orders for update\0"
        client.sendall(b"Q" + (len(query) + 4).to_bytes(4, "big") + query)
        client.recv(100)


def leak():
    for _ in range(200):
        os.open("/etc/passwd", os.O_RDONLY)
    time.sleep(1000)


def crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(8)


def bad_exit():
    with contextlib.suppress(OSError):
        os.stat("/etc/shop/optional.conf")
    sys.exit(subprocess.run(["cat", "/etc/shop/prices.csv"]).returncode)


globals()[sys.argv[1]]()
