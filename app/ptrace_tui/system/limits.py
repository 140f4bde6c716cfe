"""This process's resource limits."""

import contextlib
import resource


def raise_limit(limit: int) -> int:
    """Lifts a soft resource limit to the hard one, and returns the limit now in force."""
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(limit, (resource.getrlimit(limit)[1],) * 2)
    return resource.getrlimit(limit)[0]
