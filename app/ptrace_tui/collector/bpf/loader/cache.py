"""Keeping compiled programs and packed plans, which saves seconds of every start but the first."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")

_KEPT = 96


def _open_directory() -> int:
    """These files become kernel code, so nobody but us may be able to write there."""
    user = os.geteuid()
    path = os.path.expanduser("~/.cache/ptrace-tui/bpf") if user else "/var/cache/ptrace-tui"
    os.makedirs(path, 0o700, exist_ok=True)
    directory = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    facts = os.fstat(directory)
    if facts.st_uid != user or facts.st_mode & 0o022:
        os.close(directory)
        raise PermissionError(path)
    return directory


def _store(directory: int, key: str, made: Any) -> None:
    """A file that is cut short is no JSON, and is made again."""
    names = sorted(os.listdir(directory), key=lambda n: os.stat(n, dir_fd=directory).st_mtime)
    for name in names[:-_KEPT]:
        os.unlink(name, dir_fd=directory)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(key, dir_fd=directory)
    with open(
        os.open(key, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory), "w"
    ) as file:
        json.dump(made, file)


def cached(what: str, inputs: bytes, make: Callable[[], T]) -> T:
    """What `make` gives must be plain JSON. Without a usable cache, it is made every time."""
    key = f"{what}-{hashlib.sha256(inputs).hexdigest()}"
    try:
        directory = _open_directory()
    except OSError:
        return make()
    try:
        with (
            contextlib.suppress(OSError, ValueError),
            open(os.open(key, os.O_RDONLY, dir_fd=directory)) as file,
        ):
            return cast(T, json.load(file))
        made = make()
        with contextlib.suppress(OSError):
            _store(directory, key, made)
        return made
    finally:
        os.close(directory)
