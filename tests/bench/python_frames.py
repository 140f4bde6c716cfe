"""What Python's frames add to a call: `python -m tests.bench.python_frames`, as root."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from ptrace_tui.store.stacks import all_stacks, stack_ids
from tests.support.pythons import python
from tests.support.running import COMMAND, ENVIRONMENT, load_session

ROUNDS, FRAMES, CALLS, STRACE_CALLS = 5, 30, 20_000, 200

# Each frame has a function of its own, of a dozen lines; every third is in another file. To be
# unseen, the thread takes its state out of the key under which it is sought, which changes nothing
# else.
PROGRAM = """
import ctypes, os, sys, time

def timed(calls):
    spent = []
    for _ in range(calls // 50):
        began = time.perf_counter_ns()
        for _ in range(50):
            os.getppid()
        spent.append((time.perf_counter_ns() - began) / 50)
        time.sleep(0.001)
    print(sorted(spent)[len(spent) // 2], flush=True)
    os._exit(0)

calls, frames, unseen = map(int, sys.argv[1:])
functions = {"handle_request_0": timed}
for n in range(1, frames - 1):
    body = "    total = calls + len(str(calls))\\n" * 10
    source = f"def handle_request_{n}(calls):\\n{body}    return handle_request_{n - 1}(calls)"
    exec(compile(source, f"/srv/shop/application/handlers/part_{n // 3}.py", "exec"), functions)
libc, state = ctypes.PyDLL(None), ctypes.pythonapi.PyThreadState_Get
libc.pthread_getspecific.restype = state.restype = ctypes.c_void_p
for key in range(32 if unseen else 0):
    if libc.pthread_getspecific(key) == state():
        libc.pthread_setspecific(key, None)
functions[f"handle_request_{frames - 2}"](calls)
"""


def call_us(prefix, interpreter, calls=CALLS, unseen=0):
    command = [*prefix, interpreter, "-c", PROGRAM, calls, FRAMES, unseen]
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, check=True)
    return float(done.stdout) / 1000


def check(path):
    """Every call has its stack, and every frame."""
    session = load_session(path)
    ids, stacks = stack_ids(session, 0, session.columns.stop), all_stacks(session)
    depths = [sum(f.language == "python" for f in stacks[n].frames) for n in ids[ids > 0].tolist()]
    assert depths.count(FRAMES) == CALLS, f"only {depths.count(FRAMES)} calls have every frame"
    session.close()


def measure(interpreter, directory):
    session = directory / "session.ptui"
    ours = *COMMAND, "-e", "getppid", "-w", session
    strace = "strace", "-k", "-e", "getppid", "-o", "/dev/null"
    rounds = []
    for _ in range(ROUNDS):
        times = [call_us((), interpreter)]
        for options, unseen in ((), 0), (("-k",), 1), (("-k",), 0):
            session.unlink(missing_ok=True)
            times.append(call_us((*ours, *options), interpreter, unseen=unseen))
        check(session)
        rounds.append([*times, call_us(strace, interpreter, STRACE_CALLS)])
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    print(f"Microseconds added to a call under {FRAMES} Python frames. The goal is 5 for those.\n")
    print("| Python | Without `-k` | Native frames | Python's | In all | `strace -k` | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for name in "3.9", "distribution", "3.14":
            alone, plain, native, whole, strace = measure(python(name), Path(directory))
            parts = plain - alone, native - plain, whole - native, whole - alone
            figures = " | ".join(f"{part:.2f}" for part in parts)
            ratio = (strace - alone) / (whole - alone)
            print(f"| {name} | {figures} | {strace - alone:,.0f} | {ratio:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
