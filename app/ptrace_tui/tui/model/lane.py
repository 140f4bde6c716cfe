"""Work off the UI thread, where only the latest request matters."""

import functools
import threading
from collections.abc import Callable

from ptrace_tui.tui.model.precedence import stand_back

Check = Callable[[], None]
Job = Callable[[Check], None]


class Cancelled(Exception):
    """Raised by a job's `check` once a newer job has replaced it."""


class Lane:
    """One thread that runs one job at a time. A job calls `check` between its steps."""

    def __init__(
        self, finished: Callable[[Exception | None], None], give_way: Check = lambda: None
    ) -> None:
        self._finished, self._give_way = finished, give_way
        self._changed = threading.Condition()
        self._latest: Job | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def busy(self) -> bool:
        return self._latest is not None

    def submit(self, job: Job | None) -> None:
        """Cancels whatever is running or waiting, and runs this."""
        with self._changed:
            self._latest = job and functools.partial(job)  # unlike any job before it
            self._changed.notify()

    def close(self) -> None:
        self._closed = True
        self.submit(None)

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _serve(self) -> None:
        stand_back()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._latest or self._closed)
                job = self._latest
            if self._closed or not job:
                return
            self._run(job)

    def _run(self, job: Job) -> None:
        def check() -> None:
            self._give_way()
            if self._latest is not job:
                raise Cancelled

        failure = None
        try:
            job(check)
        except Cancelled:
            return
        except Exception as error:
            failure = error
        with self._changed:
            if self._latest is job:
                self._latest = None
        self._finished(failure)
