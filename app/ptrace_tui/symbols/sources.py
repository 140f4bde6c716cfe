"""What source files held, where there is reason to believe that the code was made from them."""

import hashlib
import os

from ptrace_tui.format.stacks import SourceRecord
from ptrace_tui.symbols.access import NOBODY, Credentials, Opened
from ptrace_tui.symbols.modules import Module
from ptrace_tui.symbols.runs import ProgramRun

_FILE_MAX = 16 << 20
_BYTES_MAX = 512 << 20  # that are read in one trace
_REMEMBERED_MAX = 1 << 16


def _version(facts: os.stat_result) -> tuple[int, ...]:
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


class SourceDigests:
    def __init__(self) -> None:
        self._asked: set[tuple[int, int, bytes]] = set()
        self._digests: dict[tuple[int, ...], bytes] = {}
        self._bytes_left = _BYTES_MAX
        self._versions: dict[bytes, set[SourceRecord]] = {}
        self._written: set[SourceRecord] = set()
        self._new: list[SourceRecord] = []

    def take(self) -> list[SourceRecord]:
        new, self._new = self._new, []
        return new

    def add_compiled(self, file: bytes, module: Module, run: ProgramRun) -> None:
        """If its user was never seen, it is read as the binary's owner, who chose the name."""
        if self._is_new((0, module.serial, file)) and module.stream:
            uid = os.fstat(module.stream.fileno()).st_uid
            owner = Credentials(uid, privileged=not uid, public_only=True)
            if opened := self._open(file, run, run.user_of(run.pid) or owner):
                self._add(file, opened, opened.facts.st_mtime_ns <= module.modified_ns)

    def add_script(self, file: bytes, pid: int, run: ProgramRun) -> None:
        if self._is_new((pid, run.serial, file)) and (
            opened := self._open(file, run, run.user_of(pid) or NOBODY)
        ):
            self._add(file, opened, opened.changed_ns <= run.latest_begin_ns)

    def _is_new(self, key: tuple[int, int, bytes]) -> bool:
        """A relative path is from a directory that nobody knows."""
        if key in self._asked or not key[2].startswith(b"/"):
            return False
        if len(self._asked) > _REMEMBERED_MAX:
            self._asked.clear()
        self._asked.add(key)
        return True

    def _open(self, file: bytes, run: ProgramRun, user: Credentials) -> Opened | None:
        try:
            return root.open(file, user) if (root := run.root) else None
        except PermissionError:
            return None
        except OSError:
            self._remember(SourceRecord(file, 0, b""))
            return None

    def _add(self, file: bytes, opened: Opened, old_enough: bool) -> None:
        with opened.stream:
            digest = self._digest(opened) if old_enough else b""
        self._remember(SourceRecord(file, opened.facts.st_size if digest else 0, digest))

    def _digest(self, opened: Opened) -> bytes:
        version, size = _version(opened.facts), opened.facts.st_size
        if version not in self._digests and 0 < size <= min(_FILE_MAX, self._bytes_left):
            self._bytes_left -= size
            try:
                data = opened.stream.read(size)
            except OSError:
                return b""
            if len(data or b"") == size and _version(os.fstat(opened.stream.fileno())) == version:
                self._digests[version] = hashlib.sha256(data).digest()
        return self._digests.get(version, b"")

    def _remember(self, record: SourceRecord) -> None:
        """One with no digest stands for an unknown version. It is written only beside a known one,
        lest that be taken for the source of every frame with that path."""
        if record.file not in self._versions and len(self._versions) > _REMEMBERED_MAX:
            return
        versions = self._versions.setdefault(record.file, set())
        versions.add(record)
        if any(version.digest for version in versions):
            self._new += versions - self._written
            self._written |= versions
