"""Makes a call from each kind of place, and prints where Python itself says that it was.

    python_frames.py [SCENE...]

It suits every Python from 3.8 on.
"""

import asyncio
import ctypes
import json
import os
import signal
import sys
import threading
import time
import traceback

ACCOUNT = {}


def here():
    return [[f.name, f.filename, f.lineno] for f in traceback.extract_stack()[:-1]]


def mark(name):
    ACCOUNT[name], _ = here(), os.access("mark:" + name, os.F_OK)


def plain():
    class Constructed:
        def __init__(self, number):
            mark(f"constructor {number}")

        @property
        def value(self):
            return mark("property")

    for number in range(40):  # until the interpreter has specialised the call
        made = Constructed(number)
    (
        made.value,
        [mark("comprehension") for _ in "a"],
        max(
            [1],
            key=lambda _: mark("lambda"),
        ),
    )
    try:
        raise KeyError
    except KeyError:
        mark("handler")
    finally:
        mark("finally")


def threads():
    def work(number):
        for turn in range(30):
            mark(f"thread {number} {turn}")

    started = [threading.Thread(target=work, args=[number]) for number in range(6)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def generators():
    def inner():
        mark("generator first")
        try:
            yield
        except KeyError:
            mark("generator thrown into")
        yield

    def outer():
        yield from inner()
        mark("generator last")

    running = outer()
    next(running)
    running.throw(KeyError())
    list(running)


def tasks():
    async def inner(number):
        await asyncio.sleep(0)
        mark(f"task {number}")

    async def outer(number):
        await inner(number)

    async def main():
        await asyncio.gather(*map(outer, range(3)))

    asyncio.run(main())


def recursion():
    def down(depth, name):
        return across(depth - 1, name) if depth else mark(name)

    def across(depth, name):
        return down(depth, name)

    def through_c(depth):
        return list(map(through_c, [depth - 1])) if depth else mark("recursion through C")

    sys.setrecursionlimit(5000)
    down(20, "shallow recursion")
    down(1400, "deep recursion")
    through_c(200)


def made_and_freed():
    """Each is as large as the last, and takes its addresses. Some differ in one late line alone."""
    for number in range(300):
        name, file = f"made_{number // 4:04}", f"/made/{number // 2:04}.py"
        body = "    a = 1\n" * 100 + "\n" * (number % 5) + f"    mark('made {number:04}')\n"
        exec(compile(f"def {name}():\n{body}\n{name}()", file, "exec"), {"mark": mark})


def names():
    for name, file in [
        ("café", "/é.py"),
        ("处理", "/目录/文件.py"),
        ("𐐀", "/🐍.py"),
        ("x" * 700, "/" + "long/" * 600),
        ("marked_up", "/[/b]\x1b[31m.py"),
    ]:
        source = f"def {name}():\n    mark('name {len(ACCOUNT)}')\n{name}()"
        exec(compile(source, file, "exec"), {"mark": mark})


def callback():
    def compare(left, right):
        mark("callback")
        return 0

    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


def foreign_thread():
    def start(_):
        mark("foreign thread")

    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(start)
    libc.pthread_create(ctypes.byref(thread), None, function, None)
    libc.pthread_join(thread, None)


def handler():
    signal.signal(signal.SIGUSR1, lambda *_: mark("signal handler"))
    signal.raise_signal(signal.SIGUSR1)


def frozen():
    """From 3.11 on, this code of the os module may lie in the interpreter's own file."""

    class Path:
        def __fspath__(self):
            mark("frozen")
            return "/"

    os.path.exists(Path())


def forked():
    reading, writing = os.pipe()
    if not os.fork():
        mark("forked")
        os.write(writing, json.dumps(ACCOUNT["forked"]).encode())
        os._exit(0)
    ACCOUNT["forked"] = json.loads(os.read(reading, 65536))
    os.wait()


def hang():
    """Its threads block for good. It prints where, once they all do."""

    def reading():
        os.read(os.pipe()[0], 1)

    def locking():
        lock = threading.Lock()
        for _ in range(2):
            lock.acquire()

    def sleeping():
        return sorted([600], key=time.sleep)

    started = [threading.Thread(target=work, daemon=True) for work in (reading, locking, sleeping)]
    for thread in started:
        thread.start()
    time.sleep(0.3)
    for thread in started:
        stack = traceback.extract_stack(sys._current_frames()[thread.ident])
        ACCOUNT[thread.native_id] = [[f.name, f.filename, f.lineno] for f in stack]
    print(json.dumps(ACCOUNT), flush=True)
    signal.pause()


def spin():
    def busy(until):
        while time.process_time() < until:
            sum(range(1000))

    busy(time.process_time() + 0.3)


TOUR = (plain, threads, generators, tasks, recursion, made_and_freed, names, callback)
TOUR += (foreign_thread, handler, frozen, forked)

for scene in [globals()[name] for name in sys.argv[1:]] or TOUR:
    scene()
print(json.dumps(ACCOUNT))
