"""One fault or delay in each function, reached through the standard library where that can be.

The arguments name the functions, which run in turn, each in a child. A remark marks its line.
"""

import asyncio
import contextlib
import ctypes
import fcntl
import os
import pathlib
import random
import resource
import select
import signal
import socket
import sys
import threading
import time
import zlib


def leak():
    return os.open("/etc/passwd", os.O_RDONLY)  # leak


def leaks():
    for _ in range(60):  # enough for the interpreter to specialise the call half way
        leak()


def dribble():
    with open("dribble.log", "wb", buffering=0) as log:
        for _ in range(100):
            log.write(b"x\n")  # dribble


def spin():
    reader, _ = os.pipe()
    for _ in range(3000):
        select.select([reader], [], [], 0)  # spin


def knock():
    with socket.socket() as taken, contextlib.suppress(OSError):
        taken.bind(("127.0.0.2", 0))
        socket.create_connection(("127.0.0.3", taken.getsockname()[1]))  # knock


def trespass():
    os.setuid(65534)
    with contextlib.suppress(OSError):
        pathlib.Path("private").write_text("mine")  # trespass


def plugin():
    with contextlib.suppress(OSError):
        ctypes.CDLL("libplugin.so.1")  # plugin


def crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()  # crash


def stall():
    async def serve():
        await asyncio.sleep(0.01)
        time.sleep(0.3)  # stall
        await asyncio.sleep(0.01)

    asyncio.run(serve())


def contend():
    def take_turns():
        with open("lock", "w") as lock:
            for _ in range(4):
                fcntl.flock(lock, fcntl.LOCK_EX)  # contend
                time.sleep(0.03)
                fcntl.flock(lock, fcntl.LOCK_UN)
                time.sleep(0.001)

    threading.Thread(target=take_turns).start()
    take_turns()


def deadlock():
    mine, theirs = ("a", "b") if os.fork() else ("b", "a")
    signal.alarm(2)
    with open(mine, "w") as first, open(theirs, "a") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        time.sleep(0.2)
        fcntl.flock(second, fcntl.LOCK_EX)  # deadlock


def nap():
    threading.Event().wait(0.3)  # nap


def squeeze():
    data, end = random.randbytes(1 << 20), time.thread_time() + 0.3
    while time.thread_time() < end:
        zlib.compress(data)  # squeeze


def count():
    return sum(range(20_000_000))  # count


for name in sys.argv[1:]:
    if not os.fork():
        pathlib.Path("/proc/self/comm").write_text(name)
        globals()[name]()
        os._exit(0)
    os.wait()
