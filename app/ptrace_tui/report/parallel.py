"""Writing many rows on several cores."""

import contextlib
import io
from collections.abc import Generator
from typing import Any

from numpy.typing import NDArray

from ptrace_tui.report.writer import Writer
from ptrace_tui.store.sweeping import undamaged
from ptrace_tui.system.spreading import spread

_MOST_WORKERS = 8
_BATCHES_WORTH_A_WORKER = 3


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

    size = writer.rows_at_once
    batches = [numbers[at : at + size] for at in range(0, len(numbers), size)]
    count = min(cores, _MOST_WORKERS, len(batches) // _BATCHES_WORTH_A_WORKER)
    count = count if writer.independent_batches else 0
    for batch in batches[:1]:  # only then can copies of the writer go on apart
        here(batch)
        yield len(batch)
    results = spread(here, undamaged(session, there), batches[1:], count, session.file.descriptor)
    with contextlib.closing(results):
        for at, data in enumerate(results, 1):
            if data:
                writer.out.write(data)
            yield at * size + len(batches[at])
