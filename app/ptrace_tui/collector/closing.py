"""Closing perf events. For each, the kernel waits until no CPU can be running its program."""

import contextlib
import os
from threading import Thread

_AT_ONCE = 16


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

    def wait(self) -> None:
        while self._threads:
            self._threads.pop().join()
