"""From the BINARY of a probe to the files that the targets run, which a path may no longer name."""

import contextlib
import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ptrace_tui.errors import UsageError
from ptrace_tui.probes.spec import STATIC_NOTES, ProbeError
from ptrace_tui.symbols.elf import Elf, ElfError, open_elf
from ptrace_tui.symbols.roots import real_path
from ptrace_tui.system import procfs
from ptrace_tui.system.maps import mapped_file, maps_of

_DELETED = " (deleted)"
_NEAREST, _LIKENESS = 3, 0.75
_TRIPLETS = f"{os.uname().machine}-linux-gnu", "i386-linux-gnu"
_LIBRARY_DIRECTORIES = (
    *(f"{parent}/{triplet}" for triplet in _TRIPLETS for parent in ("/lib", "/usr/lib")),
    *("/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"),
)


@dataclass(frozen=True)
class Owners:
    """Whose files are meant. With no process, they are those that we see."""

    pids: Sequence[int] = ()
    command: str | None = None  # yet to be run by the process, so that its mappings say nothing


def _is_called(path: str, name: str) -> bool:
    """`libc` is libc.so.6 and libc-2.31.so, but not libcap.so."""
    pattern = rf"(lib)?{re.escape(name)}(-[0-9.]+)?\.so(\.[0-9.]+)?|{re.escape(name)}(\.[0-9.]+)?"
    return bool(re.fullmatch(pattern, os.path.basename(path)))


def _short_name(path: str) -> str:
    return re.sub(r"\.so(\.[0-9.]+)?$", "", os.path.basename(path))


class _View:
    """The file system as one process sees it."""

    def __init__(self, pid: int | None, command: str | None) -> None:
        self._pid = pid or procfs.own_pid()
        self._running = bool(pid) and command is None
        self._command = command
        self._root = procfs.path_of(pid, "root") if pid else ""
        pairs = (entry.partition("=") for entry in procfs.text_of(self._pid, "environ").split("\0"))
        self._environment = {name: value for name, _, value in pairs}

    def _real(self, path: str) -> str:
        return real_path(self._root, path)

    def _open(self, path: str, through: str | None = None) -> Elf:
        return open_elf(through or self._root + path, path, list(dict.fromkeys([self._root, ""])))

    def mapped(self) -> Iterator[tuple[str, str]]:
        """The path of each file with code, and a way to open the very file that is mapped."""
        for found in maps_of(self._pid) if self._running else ():
            if found.executable and found.path.startswith(b"/"):
                path = os.fsdecode(found.path).removesuffix(_DELETED)
                yield path, mapped_file(self._pid, found.start, found.stop)

    def _open_mapped(self, path: str, link: str) -> Elf:
        try:
            return self._open(path, link)
        except ElfError:  # such links open only with CAP_SYS_ADMIN
            if os.readlink(link).endswith(_DELETED):
                raise
            return self._open(path)

    def _on_path(self, name: str) -> Iterator[str]:
        for directory in self._environment.get("PATH", os.defpath).split(":"):
            yield os.path.join(directory, name)

    def _first(self, paths: Iterator[str] | list[str], machine: str | None = None) -> Elf | None:
        for path in paths:
            with contextlib.suppress(ElfError, OSError):
                file = self._open(self._real(path))
                if machine in (None, file.machine):
                    return file
                file.close()
        return None

    def program(self) -> Elf | None:
        if self._command:
            return self._first(
                [self._command] if "/" in self._command else self._on_path(self._command)
            )
        with contextlib.suppress(ElfError, OSError):
            link = procfs.path_of(self._pid, "exe")
            return self._open(os.readlink(link).removesuffix(_DELETED), link)
        return None

    def _libraries(self, program: Elf | None) -> Iterator[str]:
        """In about the order of the dynamic linker's search."""
        directories = self._environment.get("LD_LIBRARY_PATH", "").split(":")
        if program:
            origin = os.path.dirname(program.name)
            paths = (
                re.sub(r"\$\{?ORIGIN\}?", lambda _: origin, path) for path in _run_paths(program)
            )
            directories += ":".join(paths).split(":")
        yield from self._environment.get("LD_PRELOAD", "").replace(":", " ").split()
        yield from self._listed(filter(None, directories))
        cache = procfs.text_of(self._pid, "root/etc/ld.so.cache")
        yield from re.findall(r"(?<=\0)/[^\0]+", cache)
        yield from self._listed(iter(_LIBRARY_DIRECTORIES))

    def _entries(self, directory: str) -> list[str]:
        with contextlib.suppress(OSError):
            return sorted(os.listdir(self._root + self._real(directory)), reverse=True)
        return []

    def _listed(self, directories: Iterator[str]) -> Iterator[str]:
        for directory in directories:
            yield from (f"{directory}/{name}" for name in self._entries(directory) if ".so" in name)

    def _names(self) -> set[str]:
        """Those that `find` takes without a directory."""
        paths = [path for path, _ in self.mapped()] + list(self._libraries(None))
        for directory in self._on_path(""):
            paths += self._entries(directory)
        return set(map(_short_name, [*paths, self._command or ""]))

    def nearest(self, binary: str) -> list[str]:
        """What may have been meant by a path or a name that leads nowhere."""
        directory, name = os.path.split(binary)
        known = self._entries(directory) if directory else self._names()
        close = difflib.get_close_matches(name, known, _NEAREST, _LIKENESS)
        return [] if name in close else [os.path.join(directory, other) for other in close]

    def find(self, binary: str, static: bool) -> list[Elf]:
        """Several only if the process has mapped several files of that name."""
        real = self._real(binary)
        mapped = {
            path: link
            for path, link in self.mapped()
            if (path == real if "/" in binary else _is_called(path, binary))
        }
        if mapped:
            return [self._open_mapped(path, link) for path, link in mapped.items()]
        if "/" in binary:
            return [self._open(real) if os.path.exists(self._root + real) else open_elf(binary)]
        program = self.program()
        if program and binary == os.path.basename(self._command or program.name):
            return [program]
        with program or contextlib.nullcontext():
            libraries = (path for path in self._libraries(program) if _is_called(path, binary))
            found = self._first(libraries, program.machine if program else None)
        if found and (not static or found.has_section(STATIC_NOTES)):
            return [found]
        # libpython3.so is a stub, which must not hide the static probes of python3.
        other = self._first(self._on_path(binary)) or self._first([binary])
        if found and other:
            found.close()
        found = other or found
        return [found] if found else []


def _run_paths(program: Elf) -> list[str]:
    with program.parsing():
        segments = program.file.iter_segments("PT_DYNAMIC")
        tags = [tag for segment in segments for tag in segment.iter_tags()]  # type: ignore[attr-defined]
    return [
        path for tag in tags for name in ("rpath", "runpath") if (path := getattr(tag, name, ""))
    ]


def _views(scope: Owners) -> list[_View]:
    return [_View(pid, scope.command) for pid in scope.pids] or [_View(None, scope.command)]


def identity(file: Elf) -> tuple[int, int]:
    status = os.fstat(file.stream.fileno())
    return status.st_dev, status.st_ino


def find_installed(binary: str, scope: Owners, static: bool = False) -> list[Elf]:
    """As `find_binaries`, but a refusal takes no time over names that may have been meant."""
    files: dict[tuple[int, int], Elf] = {}
    remedy = "give its whole path" if "/" in binary else f"give its path, as in ./{binary}"
    failure: Exception = ProbeError(
        f"no program or library {binary} is loaded or installed; {remedy}"
    )
    for view in _views(scope):
        try:
            for file in view.find(binary, static):
                if files.setdefault(identity(file), file) is not file:
                    file.close()
        except ElfError as error:
            failure = error
        except OSError:  # the process has just ended
            continue
    if not files:
        raise failure
    return list(files.values())


def find_binaries(binary: str, scope: Owners, static: bool = False) -> list[Elf]:
    """Each distinct file that some target knows by that name. `static`: it is for such probes."""
    try:
        return find_installed(binary, scope, static)
    except UsageError as error:
        with contextlib.suppress(OSError):
            if close := _views(scope)[0].nearest(binary):
                raise ProbeError(f"{error}\nthe nearest names: {', '.join(close)}") from None
        raise


def programs(scope: Owners) -> Iterator[Elf]:
    """What the targets run. Each is closed as the next is taken."""
    for view in _views(scope) if scope.pids or scope.command else ():
        if program := view.program():
            with program:
                yield program


def binary_names(scope: Owners) -> list[str]:
    """Short names for the files that the targets have loaded."""
    paths = {path for view in _views(scope) for path, _ in view.mapped()}
    return sorted(set(map(_short_name, paths)))
