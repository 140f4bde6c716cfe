"""Closing perf events. For each, the kernel waits until no CPU can be running its program."""

import contextlib
import os
from threading import Thread

_AT_ONCE = 16


def _hand_over(descriptors: list[int]) -> None:
    """The child's exit closes them, once we have let go of ours."""
    reading, writing = os.pipe()
    if not os.fork():
        try:
            for name in os.listdir("/proc/self/fd"):
                if int(name) != reading and int(name) not in descriptors:
                    with contextlib.suppress(OSError):
                        os.close(int(name))
            os.read(reading, 1)
        finally:
            os._exit(0)
    for descriptor in (*descriptors, reading, writing):
        os.close(descriptor)


class Closing:
    """Part of that wait is shared by those that are closed at once."""

    def __init__(self) -> None:
        self._threads: list[Thread] = []

    def add(self, descriptor: int) -> None:
        if len(self._threads) >= _AT_ONCE:
            self._threads.pop(0).join()
        thread = Thread(target=os.close, args=(descriptor,))
        with contextlib.suppress(RuntimeError):  # with no thread to be had, our exit closes it
            thread.start()
            self._threads.append(thread)

    def add_all(self, descriptors: list[int]) -> None:
        """Hundreds take a minute, so many are left to a process that nobody waits for."""
        if len(descriptors) > _AT_ONCE:
            with contextlib.suppress(OSError):
                _hand_over(descriptors)
                return
        for descriptor in descriptors:
            self.add(descriptor)

    def wait(self) -> None:
        while self._threads:
            self._threads.pop().join()
