"""Moving bytes through raw descriptors."""

import os
import select
from collections.abc import Iterable, Iterator

_BLOCK = 1 << 20


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def blocks(descriptor: int) -> Iterator[bytes]:
    """What can be read, as it comes. A pty ends with an error where a pipe ends with nothing."""
    try:
        while data := os.read(descriptor, _BLOCK):
            yield data
    except OSError:
        return


def readable(descriptors: Iterable[int], milliseconds: int | None) -> set[int]:
    """Waits until one of them can be read or has ended, for so long at most."""
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}


def has_hung_up(descriptor: int) -> bool:
    """Whether nobody is left to read what we would write."""
    poller = select.poll()
    poller.register(descriptor, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def open_descriptors() -> list[int]:
    listed = os.listdir("/proc/self/fd")  # with the listing's own
    return [int(name) for name in listed if os.path.lexists(f"/proc/self/fd/{name}")]
