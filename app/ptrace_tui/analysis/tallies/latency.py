"""A distribution of durations in bounded memory: 32 buckets for each power of two."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ptrace_tui.format.cells import lower_edge


class AtLeast(int):
    """A figure that takes in a call of which only a part was seen."""


def total_time(times: Collection[int]) -> int:
    return AtLeast(sum(times)) if any(isinstance(ns, AtLeast) for ns in times) else sum(times)


@dataclass
class Latency:
    """Of the calls whose duration is known. With none, every figure is 0."""

    count: int = 0
    total_ns: int = 0
    min_ns: int = 0
    max_ns: int = 0
    _buckets: dict[int, int] = field(default_factory=dict)

    def add(self, bucket: int, count: int, total: int, least: int, most: int) -> None:
        self.min_ns = min(self.min_ns, least) if self.count else least
        self.max_ns = max(self.max_ns, most)
        self.count += count
        self.total_ns += total
        self._buckets[bucket] = self._buckets.get(bucket, 0) + count

    def merge(self, other: "Latency") -> None:
        if other.count:
            self.min_ns = min(self.min_ns, other.min_ns) if self.count else other.min_ns
            self.max_ns = max(self.max_ns, other.max_ns)
            self.count += other.count
            self.total_ns += other.total_ns
            for bucket, count in other._buckets.items():
                self._buckets[bucket] = self._buckets.get(bucket, 0) + count

    def percentile(self, percent: int) -> int:
        """By nearest rank, to within 1.6%. The first and the last rank are exact."""
        rank = -(-self.count * percent // 100)
        if rank <= 1 or rank >= self.count:
            return self.min_ns if rank <= 1 else self.max_ns
        for bucket, count in sorted(self._buckets.copy().items()):
            rank -= count
            if rank <= 0:
                middle = (lower_edge(bucket) + lower_edge(bucket + 1)) // 2
                return min(max(middle, self.min_ns), self.max_ns)
        return self.max_ns

    @property
    def p50_ns(self) -> int:
        return self.percentile(50)

    @property
    def p99_ns(self) -> int:
        return self.percentile(99)

    def histogram(self) -> list[int]:
        """64 counts: entry `n` is of the calls that took from 2^n up to 2^(n+1) ns."""
        counts = [0] * 64
        for bucket, count in self._buckets.copy().items():
            counts[max(lower_edge(bucket).bit_length() - 1, 0)] += count
        return counts
