"""Sessions made up with what --sched and --sample record. Times are in milliseconds."""

import numpy as np

from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stacks import StackLinks, StackRecord
from ptrace_tui.format.stints import Pause, SwitchedOn, Waker
from ptrace_tui.format.writer import encode_records
from tests.support.builder import SessionBuilder
from tests.support.stack_builder import frame_record, native

MS = 1_000_000


class StintBuilder(SessionBuilder):
    def __init__(self, **header):
        super().__init__(**{"pids": [100]} | header)
        self._clocks, self._frames, self._stacks = {}, {}, []
        self.code = {}  # the frames, by name, of functions that are not in shop.c
        self.extra.append([SwitchedOn(0, "sched"), SwitchedOn(0, "sample", 2 * MS)])

    def turn(self, thread, left, woken=None, until=None, *, by=Waker.TIMER, ran=None, **more):
        """It runs from where it was until it has `left`. `by` is a Waker, or a thread's id."""
        woken = left if woken is None else woken
        until = woken if until is None else until
        pause = more.get("pause", Pause.SLEEP if woken > left else Pause.NONE)
        waker, who = (by, more.get("who", 0)) if isinstance(by, Waker) else (Waker.THREAD, by)
        ran = self._clocks.get(thread, 0) if ran is None else ran
        times = (round(ms * MS) for ms in (ran, left, woken, until, more.get("throttled", 0)))
        waker = waker if pause else Waker.NONE
        self.stints.append((thread, who, *times, 0, pause, waker, more.get("open", False)))
        self._clocks[thread] = until
        self.now = max(self.now, round(until * MS))

    def born(self, thread, at, parent):
        self.turn(thread, at, by=parent, ran=at, pause=Pause.BIRTH)

    def _at(self, add, start, end):
        latest, self.now = self.now, round(start * MS)
        add(dur=round((end - start) * MS), gap=0)
        self.now = max(latest, self.now)

    def called(self, thread, name, start, end, *args, stack=None, **columns):
        tag = self._tag(stack) if stack else 0
        self._at(
            lambda **t: self.call(name, *args, thread=thread, tag=tag, **t, **columns), start, end
        )

    def exited(self, thread, at, *, last=True):
        self.events.append(
            RawEvent(Kind.EXIT, round(at * MS), thread=thread, args=(0, last, 0, 0, 0, 0))
        )

    def sampled(self, thread, start, end, stack):
        """`stack` is like `main;parse`."""
        for at in np.arange(start + 1, end, 2):
            self.events.append(
                RawEvent(Kind.SAMPLE, round(at * MS), thread=thread, tag=self._tag(stack))
            )

    def _tag(self, stack):
        for name in stack.split(";"):
            self._frames.setdefault(name, len(self._frames) + 1)
        self._stacks.append(stack)
        return len(self._stacks)

    def _stack_records(self):
        distinct = list(dict.fromkeys(self._stacks))
        frames = self._frames.items()
        yield [
            frame_record(n, self.code.get(name) or native(name, place=f"shop.c:{10 * n}"))
            for name, n in frames
        ]
        ids = ([self._frames[name] for name in stack.split(";")[::-1]] for stack in distinct)
        yield [
            StackRecord(n, np.array(some, "<u4").tobytes(), True) for n, some in enumerate(ids, 1)
        ]
        links = np.array([distinct.index(stack) + 1 for stack in self._stacks], "<u4")
        yield [StackLinks(np.ones(len(links), "<u4").tobytes(), links.tobytes())]

    def chunks(self, rows_per_chunk=1000):
        self.events.sort(key=lambda event: event.end_ns)
        *start, end = super().chunks(rows_per_chunk)
        yield from start
        for records in self._stack_records():
            yield from encode_records(records)
        yield end


def with_a_chain():
    """main waits for parser, which computes for 300 ms once sleeper has slept for 700."""
    b = StintBuilder()
    sleeper, parser = b.thread(100, 101, b"sleeper"), b.thread(100, 102, b"parser")
    pipe = b.name(b"pipe:[7]")
    for thread in (sleeper, parser):
        b.born(thread, 0.5, b.main)
    b.turn(sleeper, 1, 701)
    b.turn(sleeper, 701.5)
    parts = {"run_ns": 0, "queue_ns": 0, "disk_ns": 0}
    b.called(
        sleeper,
        "nanosleep",
        1,
        701,
        stack="main;retry",
        sleep_ns=700 * MS,
        waker=Waker.TIMER,
        **parts,
    )
    b.turn(parser, 1, 701.5, by=sleeper)
    b.turn(parser, 1001.5)
    b.sampled(parser, 702, 902, "main;parse;tokenize")
    b.sampled(parser, 902, 1002, "main;parse;check")
    b.turn(b.main, 1, 1001.5, 1009.5, by=parser)
    b.turn(b.main, 1010)
    parts |= {
        "queue_ns": 8 * MS,
        "sleep_ns": 1000_500_000,
        "waker": Waker.THREAD,
        "woken_by": parser,
    }
    b.called(b.main, "read", 1, 1009.5, 3, file=pipe, stack="main;collect", **parts)
    b.exited(b.main, 1010)
    return b
