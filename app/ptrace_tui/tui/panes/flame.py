"""A flame graph of the time on a CPU, or off it. Callers are above, and width is time."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from textual import events
from textual.strip import Strip

from ptrace_tui.analysis.flames import Flame, grow_flame, waited_ns
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.wording import in_function, one_of
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.layout import fit, spread
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.stacks import (
    NO_STACK,
    all_stacks,
    has_any_stacks,
    has_stacks,
    ids_of_tags,
    settled_stop,
    stack_for,
)
from ptrace_tui.tui.conditions import equals
from ptrace_tui.tui.lines import Move
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.themes import flame_style
from ptrace_tui.units import format_duration

Names = tuple[str, ...]  # the way to a frame, from below the root


class _Box(NamedTuple):
    names: Names
    flame: Flame
    x: int
    width: int


def _below(box: _Box, zoom: Names) -> Iterator[_Box]:
    """Those narrower than a cell are left out."""
    depth, before = len(box.names), 0
    if depth < len(zoom) and (zoomed := box.flame.children.get(zoom[depth])):
        yield _Box(zoom[: depth + 1], zoomed, box.x, box.width)
        return
    scale = box.width / max(box.flame.ns, 1)
    for child in box.flame.ranked():
        start, stop = round(before * scale), round((before := before + child.ns) * scale)
        if start < stop:
            yield _Box((*box.names, child.name), child, box.x + start, stop - start)


def _lay_out(root: Flame, zoom: Names, width: int) -> list[list[_Box]]:
    lines = [[_Box((), root, 0, width)]]
    while line := [child for box in lines[-1] for child in _below(box, zoom)]:
        lines.append(line)
    return lines


class FlamePane(Pane):
    TITLE = "Flame"
    HELP = "a flame graph of the time on or off a CPU (--sample); Enter zooms, and narrows the rows"

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._off_cpu = False
        self._root = Flame("all")
        self._lines: list[list[_Box]] = []
        self._cursor: Names | None = None  # None follows the widest frames
        self._zooms: dict[str, Names] = {}  # by the condition that each added to the filter
        self._top = 0

    def reset(self) -> None:
        self._weights: dict[bool, Counter[tuple[bytes, int]]] = {False: Counter(), True: Counter()}
        self._tallied = 0

    def _add(self, scope: Scope, columns: Columns, mask: Mask) -> None:
        places = np.flatnonzero(mask) + columns.start - scope.columns.start
        places = places[places >= 0]
        stored = scope.raw(places, "tag", "sleep_ns", "disk_ns").view(np.int64)
        places, (tags, *split) = places[stored[0] != 0], stored[:, stored[0] != 0]
        ids, threads = ids_of_tags(self.session, tags), scope.columns.thread[places]
        waits = scope.calls_that(lambda call: call.kind is not Kind.SAMPLE, places)
        times = waited_ns(self.session, scope.columns.dur[places], *split)
        times[~waits] = self.session.scheduling.sample_period_ns
        groups = Groups(threads * 2 + waits, ids)
        for at, ns in zip(groups.first.tolist(), groups.sum(times).tolist(), strict=True):
            self._weights[bool(waits[at])][scope.threads[threads[at]].comm, int(ids[at])] += ns

    def compute(self, scope: PaneScope) -> Flame:
        session = self.session
        settled = scope.stop if self.model.finished else settled_stop(session, self._tallied)
        stop = max(min(settled, scope.stop), self._tallied) if has_any_stacks(session) else 0
        whole = Scope(session)
        for columns, mask in scope.view.slices(self._tallied, stop, scope.check):
            self._add(whole, columns, mask)
        self._tallied = stop
        weights = self._weights[self._off_cpu].copy()
        for row in scope.blocked() if self._off_cpu else ():
            if (number := stack_for(session, row).id) != NO_STACK:
                weights[row.thread.comm, number] += scope.now_ns - row.ts_ns
        return grow_flame(+weights, all_stacks(session))

    def present(self, result: Flame) -> None:
        self._root = result
        self._arrange()

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        zooms = (names for text, names in self._zooms.items() if text in self.model.view.text)
        zoom = max(zooms, key=len, default=())
        self._lines = _lay_out(self._root, zoom, self.size.width - 2) if self._root.ns else []
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        page = max(self.size.height - 1, 1)
        depth = len(box.names) if (box := self._selected()) else 0
        top = min(self._top, depth, len(self._lines) - page)
        self._top = max(top, min(depth + page // 3, len(self._lines) - 1) - page + 1, 0)
        self.refresh()

    def _selected(self) -> _Box | None:
        """The nearest to the cursor that is drawn."""
        if not self._lines:
            return None
        whole, cursor = self._lines[0][0].width, self._cursor
        boxes = [box for line in self._lines for box in line]
        if cursor is None:
            return [box for box in boxes if box.width * 2 > whole or not box.names][-1]
        return [box for box in boxes if box.names == cursor[: len(box.names)]][-1]

    def _go(self, box: _Box) -> None:
        self._cursor = box.names
        self._scroll_to_cursor()

    def move(self, how: Move) -> None:
        if not (box := self._selected()):
            return
        line = self._lines[len(box.names)]
        if how in ("left", "right"):
            self._go(
                line[min(max(line.index(box) + (1 if how == "right" else -1), 0), len(line) - 1)]
            )
            return
        page = {"up": 1, "down": 1, "page_up": self.size.height, "page_down": self.size.height}
        steps = page.get(how, len(self._lines))
        if how in ("up", "page_up", "first"):
            self._cursor = box.names[: max(len(box.names) - steps, 0)]
            self._scroll_to_cursor()
            return
        for below in self._lines[len(box.names) + 1 :][:steps]:
            box = next((child for child in below if child.names[:-1] == box.names), box)
        self._go(box)

    def on_click(self, event: events.Click) -> None:
        x, y = event.get_content_offset_capture(self)
        for line in self._lines[self._top + y - 1 :][:1] if y else ():
            for box in line:
                if box.x < x <= box.x + box.width:
                    self._go(box)
                    if event.chain == 2:
                        self.choose()

    def switch_side(self) -> None:
        self._off_cpu, self._cursor, self._zooms = not self._off_cpu, None, {}
        self.recompute()

    def choose(self) -> None:
        if not (box := self._selected()) or not box.names:
            return
        flame = box.flame
        condition = equals("comm", flame.comm)
        if flame.frame and flame.frame.symbol:
            condition = in_function(flame.frame.symbol)
        elif len(box.names) > 1:
            condition = one_of("stack", sorted(flame.stacks)) or condition
        self._zooms[condition] = self._cursor = box.names
        self._arrange()
        self.post_message(self.Narrow(condition))

    def _summary(self) -> Spans:
        if not (box := self._selected()):
            return []
        figures = f"  {format_duration(box.flame.ns)}, {box.flame.ns / self._root.ns:.0%}"
        return [("strong", f" {box.flame.name}"), ("plain", figures)]

    def copy_text(self) -> str:
        return plain(self._summary()).strip()

    def explain(self) -> Sequence[Spans]:
        if not (box := self._selected()):
            return []
        flame = box.flame
        own = format_duration(flame.ns - sum(child.ns for child in flame.children.values()))
        place = [[("muted", flame.frame.place)]] if flame.frame else []
        callers: list[Spans] = [[("muted", "in "), ("call", name)] for name in box.names[-2::-1]]
        return [self._summary(), [("plain", f"{own} in itself")], *place, [], *callers]

    def _placeholder(self) -> str:
        if not self.computed:
            return "Working…"
        scheduling = self.session.scheduling
        if self._off_cpu and not has_stacks(self.session) and len(scheduling.switched_on) < 2:
            return "Waits have no stacks. Trace with --sched --sample, or with -k."
        if not self._off_cpu and not scheduling.sample_period_ns:
            return "There are no samples. Trace with --sample to see what is on the CPUs."
        return "No row has a stack." + (
            " The filter applies here too." if self.model.view.text else ""
        )

    def _spans(self, line: list[_Box]) -> Spans:
        spans: list[Span] = [("plain", " ")]
        x, selected = 0, self._selected()
        for box in line:
            style = (
                "picked" if box is selected else flame_style(zlib.crc32(box.flame.name.encode()))
            )
            cells = max(box.width - 1, 1)
            label = plain(fit([("plain", box.flame.name if cells > 2 else "")], cells))
            spans += ("plain", " " * (box.x - x)), (style, label)
            x = box.x + cells
        return spans

    def render_line(self, y: int) -> Strip:
        if y == 0:
            side = [("heading", " off CPU " if self._off_cpu else " on CPU ")]
            return self.strip(spread(self._summary(), side, self.size.width), "row-bar")
        if not self._lines:
            return self.centered(self._placeholder(), y - 1, self.size.height - 1)
        depth = self._top + y - 1
        return self.strip(self._spans(self._lines[depth]) if depth < len(self._lines) else [])
