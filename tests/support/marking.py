"""What the tests of static probes share: tests/workloads/marked.c, and what it passes."""

import contextlib
import os
import signal

from tests.support.probing import PROBES_OUTLIVE_THREADS, Puppet, probes
from tests.support.running import X86, children, count_calls, load_session, wait_until

_SIZES = [-1, 255, -300, 65535, -70000, 4000000000, -(2**63), 2**64 - 1, -9, 10, 65, 12]
PASSED = [
    ("shop:sizes", _SIZES),
    ("shop:globals", [-7, -40, -20]),
    ("shop:reals", [0.1 + 0.2, 1.5]),
    ("shop:forms", [-2, 5, -507, -200, -400, -3, None, None]),
    ("shop:first", []),
    ("shop:order__start", ["jam", 1, -7]),
    ("shop:order__start", ["tea", 2, -7]),
    ("shop:order__done", [-1]),
    ("plugin:loaded", ["jam", 41]),
]
# Elsewhere GCC reaches static variables through labels that are in no symbol table.
READABLE_FLAGS = () if X86 else ("-fno-section-anchors",)


def trace_everything(trace, build, *flags, options=()):
    program = build("marked", *READABLE_FLAGS, *flags)
    width = [flag for flag in flags if flag == "-m32"]
    plugin = build("marked", "-DLIBRARY", "-shared", "-fPIC", *READABLE_FLAGS, *width)
    specs = probes(
        f"usdt:{program}:shop:[!o]*",
        f"usdt:{program}:*:order__start item=arg1:string arg2 *arg3:s32",
        f"usdt:{program}:shop:order__done",
        f"usdt:{plugin}:plugin:loaded arg1:string arg2",
    )
    traced = trace(*specs, *options, program, env={"PLUGIN": str(plugin)})
    assert traced.status == 0
    return traced


def passed(traced):
    rows = (row for row in traced.of_type("probe") if ":" in row["name"])
    return [(row["name"], list(row["args"].values())) for row in rows]


def _so_far(tracer):
    return contextlib.closing(load_session(tracer.session))


def wait_for_note(tracer, text):
    def noted():
        with _so_far(tracer) as session:
            return any(text in note.text for note in session.notes)

    wait_until(noted, f"the note {text!r}")


def check_a_killed_tracer_lowers_the_semaphore(program, spawn, attach):
    """In a child, and after its first thread has gone. Each of the two sites counts once."""
    puppet, bystander = Puppet(spawn, program), Puppet(spawn, program)
    tracer = attach(*probes(f"usdt:{program}:shop:order__start arg2"), "-p", puppet.pid)
    assert (puppet.order("s"), bystander.order("s")) == (2, 0)
    child = puppet.order("cf")
    wait_for_note(tracer, "after its fork")
    assert puppet.order("cs") == 2
    puppet.process.stdin.write(b"t")
    wait_for_note(tracer, "exit or exec" if PROBES_OUTLIVE_THREADS else "after an exec or exit")
    assert puppet.order("cs") == 2

    def seen():
        with _so_far(tracer) as session:
            return count_calls(session, "shop:order__start")

    wait_until(lambda: seen() == 3, "the three hits")
    (collector,) = children(tracer.pid)
    os.kill(collector, signal.SIGKILL)
    tracer.kill()
    wait_until(lambda: puppet.order("s") == 0, "the semaphore to fall")
    assert (puppet.order("c"), puppet.end()) == (child, 0)
