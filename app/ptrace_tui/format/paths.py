"""How a path argument is named."""

import re

_NEEDLESS = re.compile(rb"/\.?(?=/|$)")


def absolute(directory: bytes, path: bytes) -> bytes:
    """`..` stays, since only the file system knows where it leads."""
    if not path:
        return directory
    if not path.startswith(b"/"):
        if not directory:
            return path
        path = directory + b"/" + path
    return _NEEDLESS.sub(b"", path) or b"/"
