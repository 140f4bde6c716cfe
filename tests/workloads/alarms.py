"""Things that look like faults and are none, and faults that look like them.

Each function named in the arguments runs in a child, under its own name.
"""

import contextlib
import ctypes
import os
import resource
import select
import signal
import socket
import sys
import threading
import time
from pathlib import Path

NOBODY = 65534


def attempt(call, *args):
    try:
        call(*args)
    except OSError:
        return
    os.abort()  # the case would prove nothing


def give_up_root():
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def poll_a_file():
    attempt(select.epoll().register, os.open("/etc/passwd", os.O_RDONLY))


def lead_twice():
    os.setsid()
    attempt(os.setsid)
    attempt(os.setpgid, 0, 0)


def ask_if_alive():
    give_up_root()
    attempt(os.kill, os.getppid(), 0)


def signal_root():
    give_up_root()
    attempt(os.kill, os.getppid(), signal.SIGWINCH)


def check_the_drop():
    give_up_root()
    attempt(os.setuid, 0)


def need_root():
    check_the_drop()
    os._exit(1)


def keep_owner():
    file = os.open("copy", os.O_WRONLY | os.O_CREAT)
    give_up_root()
    attempt(os.fchown, file, 1, 1)
    attempt(os.fchown, file, -1, 1)


def take_owner():
    Path("theirs").touch()
    give_up_root()
    attempt(os.chown, "theirs", NOBODY, NOBODY)


def lower_a_wish():
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    give_up_root()
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))


def cache_code():
    give_up_root()
    attempt(os.mkdir, "__pycache__")


def make_logs():
    give_up_root()
    attempt(os.mkdir, "logs")


def lose_access():
    Path("secret").touch(0o600)
    os.close(os.open("secret", os.O_RDONLY))
    give_up_root()
    attempt(os.open, "secret", os.O_RDONLY)


def take_a_socket():
    with socket.socket(socket.AF_UNIX) as caller, socket.socket(socket.AF_UNIX) as listener:
        attempt(caller.connect, "own.sock")
        listener.bind("own.sock")


def miss_a_socket():
    attempt(socket.socket(socket.AF_UNIX).connect, "other.sock")


def try_versions():
    attempt(ctypes.CDLL, "libresolv.so.99")
    ctypes.CDLL("libresolv.so.2")


def need_a_version():
    try_versions()
    os._exit(1)


def scan_numbers():
    for number in range(100, 1200):
        attempt(os.fstat, number)


def use_a_closed():
    for _ in range(1100):
        attempt(os.fstat, 100)


def keep_yielding():
    for _ in range(1500):
        os.sched_yield()


def yield_and_park():
    lock = threading.Lock()
    lock.acquire()
    keep_yielding()
    lock.acquire(timeout=0.01)


def reread_a_word():
    Path("word").write_text("yes")
    for _ in range(30):
        file = os.open("word", os.O_RDONLY)
        os.read(file, 3)
        os.close(file)


def list_results():
    for number in range(30):
        os.write(1, b"file%d:1\n" % number)


def spell_results():
    for letter in b"file:1\n" * 5:
        os.write(1, bytes([letter]))


def tidy_and_stop():
    def stop(number, _):
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, stop)
    if not os.fork():
        os.kill(os.getppid(), signal.SIGTERM)
        os._exit(0)
    while True:
        time.sleep(0.01)


def stop_unasked():
    signal.raise_signal(signal.SIGTERM)


for case in sys.argv[1:]:
    if not os.fork():
        Path("/proc/self/comm").write_text(case)
        globals()[case]()
        os._exit(0)
    os.wait()
