"""Doing one piece of work for each stretch of a session, on every core."""

import contextlib
import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ptrace_tui.format.frames import Damaged
from ptrace_tui.store.parts import RowStretch
from ptrace_tui.store.session import Session
from ptrace_tui.system.cpus import every_core
from ptrace_tui.system.spreading import spread

T = TypeVar("T")
U = TypeVar("U")

_STRETCHES_WORTH_A_WORKER = 2


@dataclass(frozen=True)
class Effort:
    check: Callable[[], None] = lambda: None  # is called between steps, and raises to cancel
    cores: int = 0  # 0 for every one
    nice: int = 0  # of the workers


def undamaged(session: Session, work: Callable[[T], U]) -> Callable[[T], U]:
    """For a worker. It fails on finding damage, so that its parent finds it too, and says so."""

    def checked(piece: T) -> U:
        known = len(session.file.damaged)
        result = work(piece)
        if len(session.file.damaged) > known:
            raise Damaged
        return result

    return checked


def sweep(
    session: Session,
    stretches: Sequence[RowStretch],
    work: Callable[[RowStretch], T],
    effort: Effort,
) -> Generator[T, None, None]:
    """The results, in order. They may come from forks, so what the work changes may be lost."""
    resident = session.resident
    stored = sum(stretch.start < resident.start for stretch in stretches)
    workers = min(effort.cores or every_core(), stored // _STRETCHES_WORTH_A_WORKER)

    def there(stretch: RowStretch) -> T:
        with contextlib.suppress(OSError):
            os.nice(max(effort.nice - os.nice(0), 0))
        return undamaged(session, work)(stretch)

    return spread(work, there, stretches, workers, session.file.descriptor, effort.check)
