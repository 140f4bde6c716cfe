"""Walking a graph."""

from collections.abc import Callable, Iterable, Iterator


def reachable(starts: Iterable[int], step: Callable[[int], Iterable[int]]) -> Iterator[int]:
    """The starts and whatever steps lead to, each once, the nearest first."""
    queue = list(dict.fromkeys(starts))
    seen = set(queue)
    for node in queue:
        yield node
        new = set(step(node)) - seen
        seen |= new
        queue += new
