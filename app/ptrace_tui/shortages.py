"""Telling a lack of memory, threads or descriptors from a bug. Any line of code can meet one."""

import errno
import re
import resource

from ptrace_tui.errors import UserError

_MEMORY = "out of memory; free some or raise ulimit -v, or take fewer rows with -e or --max-size"
_TASKS = "cannot start a thread or a process; raise ulimit -u, ulimit -v or the container's limit"
_BY_ERRNO = {
    errno.ENOMEM: _MEMORY,
    errno.EAGAIN: _TASKS,  # from fork: whoever reads or writes without blocking expects it
    errno.EMFILE: "out of file descriptors; raise ulimit -n",
    errno.ENFILE: "the system is out of file descriptors; raise the sysctl fs.file-max",
}
# Python's threads, Arrow, zstd and the dynamic loader say it only in words.
_BY_WORDS = {
    "can't start new thread|Failed to launch worker thread": _TASKS,
    "failed to map segment|cannot map zero-fill|[Cc]annot allocate memory|not enough memory"
    "|bad_alloc|can't allocate lock": _MEMORY,
    "Too many open files": _BY_ERRNO[errno.EMFILE],
}
# With less, numpy's and Arrow's libraries crash as they load. In KiB, as ulimit counts.
_LEAST = {"-v": (resource.RLIMIT_AS, 225_000), "-d": (resource.RLIMIT_DATA, 100_000)}


def shortage_behind(error: BaseException) -> str | None:
    """What ran out and the remedy, in a sentence, if that is why this was raised."""
    if isinstance(error, UserError):  # it gives its own cause
        return None
    if isinstance(error, MemoryError):
        return _MEMORY
    if isinstance(error, OSError) and error.errno:
        return _BY_ERRNO.get(error.errno)
    for words, sentence in _BY_WORDS.items():
        if re.search(words, str(error)):
            return sentence
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    return shortage_behind(cause) if cause else None


def address_space_limit() -> int | None:
    """Under ulimit -v or -d, memory counts as soon as it is reserved, whether used or not."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def require_address_space() -> None:
    for flag, (kind, least) in _LEAST.items():
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY and limit < least << 10:
            raise UserError(f"too little memory to start; raise ulimit {flag} well above {least}")
