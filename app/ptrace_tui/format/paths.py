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
    is_tidy = b"/." not in path and b"//" not in path and not path.endswith(b"/")
    return path if is_tidy else _NEEDLESS.sub(b"", path) or b"/"
