"""Keeps a pool's reader of results away for some seconds, during which its supervisor spins."""

import multiprocessing
import sys
import threading
import time

away = threading.Event()


def linger(_):
    away.set()
    time.sleep(float(sys.argv[1]))


with multiprocessing.Pool(2) as pool:
    pool.apply_async(abs, [1], callback=linger)
    away.wait()
    pool.apply(abs, [2])
