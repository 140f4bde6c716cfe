"""Copying a session that cannot be read in place, from a pipe or an archive, to a scratch file."""

import gzip
import io
import itertools
import os
import select
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from ptrace_tui.errors import UsageError
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.system.streams import write_all

# A session's chunks are compressed already, so a real one shrinks by a few times at most.
MAX_EXPANSION = 100
_ANY_SIZE = 16 << 20  # below this, the ratio does not matter
_BLOCK = 16 << 10
_PATIENCE_MS = 100

_ARCHIVES: dict[bytes, Callable[[Any], Callable[[int], bytes]]] = {
    b"\x1f\x8b": lambda raw: gzip.GzipFile(fileobj=raw).read1,
    b"\x28\xb5\x2f\xfd": lambda raw: pa.CompressedInputStream(pa.PythonFile(raw, "r"), "zstd").read,
}


class Input(io.RawIOBase):
    """Reads a descriptor, which it takes over, and can be stopped while it waits."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)
        self._ahead = b""
        self.consumed = 0
        self.stopped = False

    def _receive(self, size: int) -> bytes:
        while not self.stopped:
            if self._poller.poll(_PATIENCE_MS):
                return os.read(self._descriptor, size)
        return b""

    def is_ready(self) -> bool:
        return bool(self._ahead or self._poller.poll(_PATIENCE_MS))

    def peek(self, size: int) -> bytes:
        """At least so much of the start, if there is that much."""
        while len(self._ahead) < size and (data := self._receive(_BLOCK)):
            self._ahead += data
        return self._ahead

    def read(self, size: int = -1) -> bytes:
        size = size if size > 0 else 1 << 20
        data, self._ahead = self._ahead[:size] or self._receive(size), self._ahead[size:]
        self.consumed += len(data)
        return data

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        if not self.closed:
            os.close(self._descriptor)
        super().close()


class Feed:
    def __init__(self, descriptor: int, label: str, enough: int) -> None:
        """Takes over the descriptor, and reads at least `enough` of the content into `start`."""
        self.descriptor, self._input = descriptor, Input(descriptor)
        self._label = label
        self.problem: str | None = None  # why the copy is not whole
        self.running = False
        magic = self._input.peek(4)
        unpack = next((how for start, how in _ARCHIVES.items() if magic.startswith(start)), None)
        self.compressed = unpack is not None
        self._blocks = self._expand(unpack(self._input)) if unpack else iter(self._input.read, b"")
        self.start = b""
        while len(self.start) < enough and self.read_more():
            pass

    def read_more(self) -> bool:
        """Into `start`. False at the end."""
        self.start += (data := next(self._blocks, b""))
        return bool(data)

    def blocks(self) -> Iterator[bytes]:
        """The whole content. An empty block stands for each pause in it."""
        for data in itertools.chain([self.start], self._blocks):
            yield data
            while not self.compressed and not self._input.is_ready():
                yield b""

    def _expand(self, read: Callable[[int], bytes]) -> Iterator[bytes]:
        size = 0
        try:
            while data := read(_BLOCK):
                size += len(data)
                if size > max(_ANY_SIZE, MAX_EXPANSION * self._input.consumed):
                    raise UsageError(
                        f"{self._label} expands more than {MAX_EXPANSION} times, which no session "
                        "does; if you trust it, decompress it yourself"
                    )
                yield data
        except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
            if shortage_behind(error):
                raise
            self.problem = f"{self._label} cannot be decompressed to its end ({error})"

    def copy_to(self, descriptor: int) -> None:
        try:
            write_all(descriptor, self.start)
            for data in self._blocks:
                write_all(descriptor, data)
        except OSError as error:
            self.problem = (
                f"only part of {self._label} was read ({error.strerror}); if its temporary copy "
                "has no room, set TMPDIR"
            )
        finally:
            self.close()

    def follow(self, descriptor: int) -> None:
        """As `copy_to`, in the background."""
        self.running = True
        own = os.dup(descriptor)  # the session may be closed first

        def copy() -> None:
            self.copy_to(own)
            os.close(own)

        threading.Thread(target=copy, daemon=True).start()

    def stop(self) -> None:
        self._input.stopped = True

    def close(self) -> None:
        self._input.close()
        self.running = False
