"""The summary of calls: a table of text, or objects for JSON."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ptrace_tui.analysis.tallies.latency import AtLeast, total_time
from ptrace_tui.analysis.tallies.summing import add_stretch, add_stretches
from ptrace_tui.analysis.tallies.totals import CallStats, CallTally
from ptrace_tui.escape import printable, task_name, unicode
from ptrace_tui.format.kinds import KINDS, Kind
from ptrace_tui.query.filter import Filter
from ptrace_tui.report.loss import session_loss
from ptrace_tui.spans import Span
from ptrace_tui.store.calls import label_of
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.parts import stretches_between
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.units import counted

_TIMES = "total_ns", "min_ns", "p50_ns", "p99_ns", "max_ns"
_HEADINGS = "call", "calls", "errors", *(f"{name[:-3]} ms" for name in _TIMES), "% time"


def _errnos(stats: CallStats) -> dict[str, int]:
    ranked = sorted(stats.errnos.items(), key=lambda item: (-item[1], item[0]))
    return {errno_name(errno): count for errno, count in ranked}


def _kind(kind: Kind) -> dict[str, bool]:
    """`"probe": true` and the like."""
    return {} if kind is Kind.SYSCALL else {KINDS[kind].type: True}


def _milliseconds(ns: int) -> str:
    return f"{'>' if isinstance(ns, AtLeast) else ''}{ns / 1e6:.3f}"


def _cells(stats: CallStats, all_ns: int) -> list[str]:
    latency = stats.latency
    times = [_milliseconds(stats.time(name)) if latency.count else "-" for name in _TIMES]
    share = f"{100 * latency.total_ns / all_ns:.1f}" if all_ns else "-"
    return [printable(stats.label), str(stats.calls), str(stats.errors), *times, share]


class Summary:
    def __init__(self, session: Session, *, by_thread: bool = False, errnos: bool = False) -> None:
        self._session = session
        self._errnos = errnos
        self.tally = CallTally(by_thread=by_thread)
        self._unfinished: Sequence[Row] = ()

    def add(self, start: int, mask: Mask) -> None:
        """The chosen among the rows from this number on."""
        for stretch in stretches_between(self._session, start, start + len(mask)):
            own = mask[stretch.start - start : stretch.stop - start]
            add_stretch(self.tally, self._session, stretch, own)

    def add_matching(self, chosen: Filter, start: int, stop: int, effort: Effort) -> Iterator[int]:
        """Much the quicker way. It yields the rows that it has come to."""
        session, effort = self._session, chosen.allowed(effort)
        choose = partial(chosen.mask_of, session, check=effort.check)
        stretches = stretches_between(session, start, stop)
        return add_stretches(self.tally, session, stretches, choose, effort)

    def finish(self, unfinished: Sequence[Row]) -> None:
        """Takes in the calls that the kernel counted, and those that never returned."""
        self._unfinished = unfinished
        for call, thread, count in self._session.counts:
            self.tally.add_counted(call, thread, count)

    def _tables(self) -> list[list[CallStats]]:
        """One, or one for each thread, by id."""
        tables: dict[tuple[int, ...], list[CallStats]] = {}
        for stats in self.tally.rows():
            key = (*process_key(stats.thread), stats.thread.tid) if stats.thread else ()
            tables.setdefault(key, []).append(stats)
        return [tables[key] for key in sorted(tables)]

    def objects(self) -> Iterator[dict[str, Any]]:
        for table in self._tables():
            for stats in table:
                found: dict[str, Any] = {"type": "summary"}
                if thread := stats.thread:
                    found |= {"pid": thread.pid, "tid": thread.tid, "comm": unicode(thread.comm)}
                found |= {"name": stats.name, "calls": stats.calls, "errors": stats.errors}
                timed = stats.latency.count
                found |= {name: getattr(stats.latency, name) if timed else None for name in _TIMES}
                found["total_ns"] = stats.latency.total_ns
                found |= _kind(stats.kind)
                if stats.early:
                    found["lower_bounds"] = stats.early
                yield found | ({"errnos": _errnos(stats)} if self._errnos else {})

    def _blocked(self) -> list[tuple[tuple[Kind, str], list[int]]]:
        """For each name, how long its unfinished calls had lasted; the longest total first."""
        times: dict[tuple[Kind, str], list[int]] = {}
        for row in self._unfinished if self._session.header.has_times else ():
            if (elapsed := self._session.last_ns - row.ts_ns) > 0:
                times.setdefault((row.call.kind, row.call.name), []).append(elapsed)
        return sorted(times.items(), key=lambda item: -sum(item[1]))

    def unfinished_objects(self) -> Iterator[dict[str, Any]]:
        for (kind, name), times in self._blocked():
            yield {
                "type": "unfinished",
                "name": name,
                "calls": len(times),
                "total_at_least_ns": sum(times),
                "max_at_least_ns": max(times),
                **_kind(kind),
            }

    def _table(self, table: Sequence[CallStats]) -> Iterator[Span]:
        all_ns = total_time([stats.time("total_ns") for stats in table])
        counts = sum(stats.calls for stats in table), sum(stats.errors for stats in table)
        rows: list[tuple[Any, Sequence[str]]] = [("call", _HEADINGS)]
        for stats in table:
            rows.append(("plain", _cells(stats, all_ns)))
            if self._errnos:
                rows += [("error", (f"  {e}", "", str(n))) for e, n in _errnos(stats).items()]
        rows.append(("call", ("total", *map(str, counts), _milliseconds(all_ns))))
        widths = [max(len(r[at]) for _, r in rows if at < len(r)) for at in range(len(_HEADINGS))]
        for style, (name, *figures) in rows:
            yield style, "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])

    def lines(self) -> Iterator[Span]:
        tables = self._tables()
        for at, table in enumerate(tables):
            if at:
                yield "plain", ""
            if thread := table[0].thread:
                yield "process", f"{task_name(thread.comm, thread.tid)} (pid {thread.pid})"
            yield from self._table(table)
        if not tables:
            yield "plain", "no calls"
        if early := sum(stats.early for table in tables for stats in table):
            yield "comment", f"> at least: {counted(early, 'call')} began before tracing did"
        if unfinished := len(self._unfinished):
            yield "comment", f"not counted: {counted(unfinished, 'call')} still unfinished"
        for call, times in self._blocked():
            name, calls = label_of(*call), counted(len(times), "call")
            yield "comment", f"  {name}: {calls}, blocked for at least {sum(times) / 1e6:.3f} ms"
        if restrictions := self._session.header.restrictions:
            yield "comment", f"recorded with {printable(', '.join(restrictions))}"
        if injections := self._session.header.injections:
            yield "lost", f"with the injected results of -e {printable(' -e '.join(injections))}"
        if loss := session_loss(self._session):
            yield "lost", f"the counts are too low: {loss}"
