"""Taking out of a name whatever differs between two runs of the same thing."""

import os
import re

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.scope import Scope

_CREATE_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_FLAGS_AND_MODE = {"open": (1, 2), "openat": (2, 3), "mkdir": (1, 1), "mkdirat": (2, 2)}
_TEMPORARY_NAME = re.compile(rb"(?i)te?mp")
_TEMPORARY_DIRECTORIES = b"/tmp", b"/var/tmp", b"/dev/shm"
_RANDOM_PART = re.compile(rb"[A-Za-z0-9_]{6,}")
_WORD = re.compile(rb"[A-Za-z0-9_]+")
_NUMBER = re.compile(rb"\d+")

# These say nothing even when both runs happen to have the same.
_ALWAYS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rb"^(\w+):\[\??\d+(?![\d.])(?:->\??\d*(?![\d.\[]))?", rb"\1:[*"),  # inodes
        (rb"^(\w+:\[)(?:[^>]*:\d+|\*)->", rb"\1*->"),  # the near end of a connection
        (rb"(?<=[\d\]]):(?:3[2-9]|[45]\d|6[0-5])\d\d\d(?=\]|$)", rb":*"),  # ephemeral ports
        (rb"^(/proc/(?:self/task/)?)\d+", rb"\1*"),
        (rb"^(/proc/\*/task/)\d+", rb"\1*"),
        (rb"^(/proc/[^/]+/fd(?:info)?/|/dev/fd/|/dev/pts/)\d+", rb"\1*"),
        (rb"/#\d+$", rb"/#*"),  # O_TMPFILE
    )
]
_UNSTABLE = re.compile(
    rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d{8,}|\d{4}-\d\d-\d\d[\dT_:-]*"
    rb"|(?<=tmp[._-])[A-Za-z0-9_]{6,}"
)


def without_ids(name: bytes) -> bytes:
    if b":" in name or b"#" in name or name.startswith((b"/proc/", b"/dev/")):
        for pattern, replacement in _ALWAYS:
            name = pattern.sub(replacement, name)
    return name


def _temporary_words(scope: Scope) -> set[bytes]:
    """The random parts of names made as mkstemp and mkdtemp make them (anew, and in private),
    and of those that the run removed from a temporary directory."""
    words = set()
    for call, arguments in _FLAGS_AND_MODE.items():
        places = scope.find({call})
        places = places[scope.ok(places)]
        flags, modes = scope.raw(places, *arguments).astype(np.int64)
        anew = (flags & _CREATE_EXCLUSIVE == _CREATE_EXCLUSIVE) | (call not in families.OPENS)
        for place, mode in zip(places[anew].tolist(), modes[anew].tolist(), strict=True):
            name = scope.file(place).rpartition(b"/")[2]
            if not mode & 0o077 or _TEMPORARY_NAME.search(name):
                words.update(_RANDOM_PART.findall(name))
    removals = scope.find({"unlink", "unlinkat", "rmdir"})
    for code in np.unique(scope.columns.file[removals[scope.ok(removals)]]).tolist():
        directory, _, name = scope.files[code].rpartition(b"/")
        if directory in _TEMPORARY_DIRECTORIES:
            words.update(_RANDOM_PART.findall(name))
    return words


class Masker:
    """For the names of one run that the other run does not have."""

    def __init__(self, scope: Scope, directory: bytes) -> None:
        """`directory` is where the run began, if the other began elsewhere."""
        self._directory = directory.rstrip(b"/")
        self._words = _temporary_words(scope)
        self._ids = {b"%d" % number for t in scope.threads[1:] for number in (t.pid, t.tid)}

    def forget_common(self, other: "Masker") -> None:
        common = self._words & other._words
        self._words, other._words = self._words - common, other._words - common

    def mask(self, name: bytes) -> bytes:
        if self._directory and (name + b"/").startswith(self._directory + b"/"):
            name = b"." + name[len(self._directory) :]
        if self._words:
            name = _WORD.sub(lambda word: b"*" if word[0] in self._words else word[0], name)
        name = _UNSTABLE.sub(b"*", name)
        return _NUMBER.sub(lambda number: b"*" if number[0] in self._ids else number[0], name)
