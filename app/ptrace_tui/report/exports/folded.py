"""Rows as folded stacks, for flame graph tools: `thread;outermost;...;innermost COUNT`."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from ptrace_tui.analysis.flames import labels, takes_its_threads_time, waited_ns
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import all_stacks, ids_of_tags


class FoldedWriter(Writer):
    """It counts samples; or else the microseconds that calls waited; or else the other rows."""

    def prepare(self) -> None:
        self._samples: Counter[tuple[bytes, int]] = Counter()
        self._waits: Counter[tuple[bytes, int]] = Counter()
        self._others: Counter[tuple[bytes, int]] = Counter()

    def _duration(self, row: Row) -> int:
        return self.session.last_ns - row.ts_ns if row.unfinished else row.raw.dur_ns

    def rows(self, rows: Iterable[Row]) -> None:
        stacked = [row for row in rows if row.raw.tag]
        facts = [(r.raw.tag, self._duration(r), r.raw.sleep_ns, r.raw.disk_ns) for r in stacked]
        tags, *times = np.array(facts, np.int64).reshape(-1, 4).T
        ids, waits = ids_of_tags(self.session, tags), waited_ns(self.session, *times)
        for row, number, ns in zip(stacked, ids.tolist(), waits.tolist(), strict=True):
            if row.call.kind is Kind.SAMPLE:
                self._samples[row.thread.comm, number] += 1
            elif takes_its_threads_time(row.call):
                self._waits[row.thread.comm, number] += ns
            else:
                self._others[row.thread.comm, number] += 1

    def finish(self) -> None:
        stacks, lines = all_stacks(self.session), Counter[str]()
        weights = self._samples or self._waits or self._others
        for (comm, number), weight in weights.items():
            stack = stacks.get(number)
            path = labels(comm, stack, stack.shown(self.look.all_frames) if stack else ())
            names = (name.replace(";", ":") for name, _ in path)
            lines[";".join(names)] += weight
        unit = 1000 if weights is self._waits else 1
        counts = ((line, weight // unit) for line, weight in sorted(lines.items()))
        self.out.write("".join(f"{line} {count}\n" for line, count in counts if count).encode())

    def remark(self) -> str:
        if self._samples or self._waits or self._others:
            return ""
        return "none of the rows has a stack; record with --sample, or with -k"
