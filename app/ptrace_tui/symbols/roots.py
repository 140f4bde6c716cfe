"""Paths as a process in another mount namespace, or under chroot, would follow them."""

import os

_LINKS_MAX = 40


def real_path(root: str, path: str) -> str:
    """Follows links within `root`, such as /proc/PID/root, which the kernel would leave for ours.

    The result has no link in it, and is to be put after `root`.
    """
    done: list[str] = []
    left, links = (path if os.path.isabs(path) else f"{os.getcwd()}/{path}").split("/"), 0
    while left:
        part = left.pop(0)
        here = "/".join([root, *done, part])
        if part == "..":
            del done[-1:]
        elif part and links < _LINKS_MAX and done[:1] != ["proc"] and os.path.islink(here):
            target, links = os.readlink(here), links + 1
            left[:0] = target.split("/")
            done = [] if target.startswith("/") else done
        elif part not in ("", "."):
            done.append(part)
    return "/" + "/".join(done)
