"""The tracepoints that this kernel has, by SYSTEM:NAME."""

import difflib
import fnmatch
import os
import re
from collections.abc import Iterable, Sequence

from ptrace_tui.collector.kernel_files import read_kernel_file
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.tracepoints import Tracepoint

_NEAREST = 3
# The kernel adds these for tracefs alone: perf's record of a syscall ends before them.
_ADDED_TO_SYSCALLS = re.compile(r"^\tfield:__data_loc .*\n", re.MULTILINE)


def every_tracepoint() -> list[str]:
    listing = read_kernel_file("tracefs", "available_events")
    if listing is None:
        remedy = "use sudo" if os.geteuid() else "mount -t tracefs none /sys/kernel/tracing"
        raise TracingError(f"cannot read tracefs, which describes the tracepoints; {remedy}")
    return sorted(listing.split())


def _unknown(glob: str, names: Sequence[str]) -> UsageError:
    """A name under the wrong system is nearer than any other."""
    own = glob.rpartition(":")[2]
    near = [name for name in names if name.lower().endswith(f":{own}")]
    near = near or difflib.get_close_matches(glob[:128], names, _NEAREST)
    advice = "--tracepoint-list '*' lists them"
    if near:
        advice = f"did you mean {' or '.join(near[:_NEAREST])}?"
    return UsageError(f"no tracepoint matches {glob!r}; {advice}")


def matching(globs: Iterable[str], names: Sequence[str]) -> list[str]:
    """In any letter case. Raises UsageError for a glob that matches none."""
    found: set[str] = set()
    for glob in map(str.lower, globs):
        some = [name for name in names if fnmatch.fnmatchcase(name.lower(), glob)]
        if not some:
            raise _unknown(glob, names)
        found.update(some)
    return sorted(found)


def describe(name: str) -> Tracepoint:
    text = read_kernel_file("tracefs", f"events/{name.replace(':', '/')}/format") or ""
    if not (number := re.search(r"^ID: (\d+)$", text, re.MULTILINE)):
        raise TracingError(f"the kernel does not describe {name}; leave it out with -e '!{name}'")
    if name.startswith("syscalls:"):
        text = _ADDED_TO_SYSCALLS.sub("", text)
    return Tracepoint(int(number[1]), name, text)
