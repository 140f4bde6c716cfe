"""Prints what a call takes under 30 frames, in nanoseconds: with those frames hidden, and in sight.

    python_depth.py CALLS MODULES

With no modules it is a recursion. Else each frame has a function of its own, of a dozen lines.
"""

import ctypes
import marshal
import os
import sys
import time

calls, modules = map(int, sys.argv[1:])
FRAMES, AT_ONCE = 30, min(calls, 500)

libc, get_state = ctypes.PyDLL(None), ctypes.pythonapi.PyThreadState_Get
libc.pthread_getspecific.restype = get_state.restype = ctypes.c_void_p
libc.pthread_setspecific.argtypes = ctypes.c_uint, ctypes.c_void_p
state = get_state()
(key,) = (key for key in range(32) if libc.pthread_getspecific(key) == state)


def timed():
    """The thread's state is sought under that key, and nothing else here needs it."""
    spent = {None: [], state: []}
    for _ in range(calls // AT_ONCE):
        for value, times in spent.items():
            libc.pthread_setspecific(key, value)
            began = time.perf_counter_ns()
            for _ in range(AT_ONCE):
                os.getppid()
            times.append((time.perf_counter_ns() - began) / AT_ONCE)
            time.sleep(0.02)  # so that no stack is lost
    print(*(sorted(times)[len(times) // 2] for times in spent.values()))


def descend(depth):
    return descend(depth - 1) if depth else timed()


def chain():
    """Through marshal, as from .pyc files."""
    names, numbers = {"handle_0": timed}, range(1, FRAMES - 1)
    body = "    total = len(str(id(globals)))\n" * 10
    for module in range(modules):
        own = (n for n in numbers if (n - 1) * modules // len(numbers) == module)
        source = "".join(f"def handle_{n}():\n{body}    return handle_{n - 1}()\n" for n in own)
        code = compile(source, f"/srv/shop/application/handlers/part_{module}.py", "exec")
        exec(marshal.loads(marshal.dumps(code)), names)
    return names[f"handle_{numbers[-1]}"]


chain()() if modules else descend(FRAMES - 3)
