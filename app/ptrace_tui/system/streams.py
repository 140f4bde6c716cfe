"""Moving bytes through raw descriptors."""

import os
from collections.abc import Iterator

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


def open_descriptors() -> list[int]:
    listed = os.listdir("/proc/self/fd")  # with the listing's own
    return [int(name) for name in listed if os.path.lexists(f"/proc/self/fd/{name}")]
