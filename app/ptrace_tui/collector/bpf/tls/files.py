"""The files with code that targets have mapped or are likely to, each opened once."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ptrace_tui.errors import UserError
from ptrace_tui.probes.binaries import Owners, find_installed, programs
from ptrace_tui.symbols.elf import Elf, open_regular
from ptrace_tui.system.maps import mapped_file, maps_of
from ptrace_tui.system.procfs import living_thread, path_of

FileKey = tuple[int, int, int]

_LIKELY = "libssl", "libgnutls", "node"  # which has OpenSSL inside, and is slow to read
_NAMED_FOR_TLS = re.compile("ssl|tls")


def _key(status: os.stat_result) -> FileKey:
    """With its time, since a file that is built again may get the same inode."""
    return status.st_dev, status.st_ino, status.st_mtime_ns


class CodeFile(NamedTuple):
    key: FileKey
    name: str
    path: str  # by which we can open it

    @classmethod
    def of(cls, file: Elf) -> "CodeFile":
        descriptor = file.stream.fileno()
        return cls(_key(os.fstat(descriptor)), file.name, f"/proc/self/fd/{descriptor}")

    @property
    def is_named_for_tls(self) -> bool:
        return bool(_NAMED_FOR_TLS.search(os.path.basename(self.name)))

    def open(self) -> BinaryIO | None:
        """None if its process has gone, or has mapped something else there."""
        with contextlib.suppress(OSError):
            stream = open_regular(self.path)
            if _key(os.fstat(stream.fileno())) == self.key:
                return stream
            stream.close()
        return None


def mapped_files(pid: int) -> Iterator[CodeFile]:
    if not (mappings := maps_of(task := pid)):
        mappings = maps_of(task := living_thread(pid))
    for found in mappings:
        if not found.executable or not found.path.startswith(b"/"):
            continue
        name = os.fsdecode(found.path)
        # The link is gone if the dynamic linker has split that mapping meanwhile.
        for path in (mapped_file(task, found.start, found.stop), path_of(task, "root") + name):
            with contextlib.suppress(OSError):
                yield CodeFile(_key(os.stat(path)), name, path)
                break


def likely_files(owners: Owners) -> Iterator[CodeFile]:
    """The programs, and what they would get under some names. Each is good until the next."""
    yield from map(CodeFile.of, programs(owners))
    for name in _LIKELY:
        with contextlib.suppress(UserError):
            for file in find_installed(name, owners):
                with file:
                    yield CodeFile.of(file)
