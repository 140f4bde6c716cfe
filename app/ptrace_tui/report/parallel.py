"""Writing many rows on several cores."""

import contextlib
import io
from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.report.writer import Writer
from ptrace_tui.store.sweeping import undamaged
from ptrace_tui.system.spreading import spread

_MOST_WORKERS = 8
_WORTH_A_WORKER = 6144  # rows


def write_rows(writer: Writer, numbers: NDArray[Any], cores: int) -> Generator[int, None, None]:
    """Writes these rows in order, and after each batch yields how many are written.

    The output is the same for any number of cores, and if a worker dies or cannot be started.
    """
    session = writer.session

    def here(batch: NDArray[Any]) -> bytes:
        writer.numbered(batch)
        return b""

    def there(batch: NDArray[Any]) -> bytes:
        writer.out = buffer = io.BytesIO()
        writer.numbered(batch)
        return buffer.getvalue()

    first, rest = np.split(numbers, [Writer.rows_at_once])
    size = writer.rows_at_once
    count = min(cores, _MOST_WORKERS, len(rest) // max(size, _WORTH_A_WORKER))
    count = count if writer.independent_batches and count else 1
    batches = np.array_split(rest, -(-len(rest) // (size * count)) * count) if len(rest) else []
    if done := len(first):  # only then can copies of the writer go on apart
        here(first)
        yield done
    results = spread(here, undamaged(session, there), batches, count, session.file.descriptor)
    with contextlib.closing(results):
        for batch, data in zip(batches, results, strict=True):
            if data:
                writer.out.write(data)
            yield (done := done + len(batch))
