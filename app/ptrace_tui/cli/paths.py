"""The names that a file given to -P may have in a trace."""

import contextlib
import os
import re

from ptrace_tui.errors import UsageError


def _whole(path: str) -> str:
    try:
        return os.path.abspath(path)
    except FileNotFoundError:
        why = "the working directory has been removed; give the whole path"
        raise UsageError(f"-P {path}: {why}") from None


def spellings(paths: list[str], *, are_here: bool) -> list[str]:
    """A descriptor is named with its links resolved, and a path argument as it was written. A
    socket's own name is as it was bound, which may be relative or abstract."""
    names = []
    for path in paths:
        if not path:
            raise UsageError("-P: the path is empty; give a file's name")
        if re.match(r"\w+:\[", path):  # pipe:[7], TCP:[...]
            names.append(path)
        else:
            names += path, _whole(path)
            if are_here:
                with contextlib.suppress(OSError):  # a link has just gone, or is closed to us
                    names.append(os.path.realpath(path))
    return names
