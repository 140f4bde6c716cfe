"""A measure of work that does not depend on the clock."""

import sys


def steps_of(work):
    """How many lines of Python it runs."""
    steps = 0

    def count(frame, event, argument):
        nonlocal steps
        steps += 1
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        work()
    finally:
        sys.settrace(before)
    return steps
