"""A flame graph of the time on a CPU, or off it. Callers are above, and width is time."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from textual import events
from textual.strip import Strip

from ptrace_tui.analysis.flames import Flame, StackTally, grow_flame
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import in_function, one_of
from ptrace_tui.report.layout import fit, spread
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.store.stacks import (
    all_stacks,
    has_any_stacks,
    has_stacks,
)
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.conditions import equals, in_frame
from ptrace_tui.tui.lines import Move
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS, Pane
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
            yield _Box((*box.names, child.title), child, box.x + start, stop - start)


def _lay_out(root: Flame, zoom: Names, width: int) -> list[list[_Box]]:
    lines = [[_Box((), root, 0, width)]]
    while line := [child for box in lines[-1] for child in _below(box, zoom)]:
        lines.append(line)
    return lines


class FlamePane(Pane):
    HINTS = f"choose:zoom flame:on/off-CPU search:search {PART_HINTS}"
    SEARCHED = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._off_cpu = False
        self._root = Flame("all")
        self._lines: list[list[_Box]] = []
        self._cursor: Names | None = None  # None follows the widest frames
        self._zooms: dict[str, Names] = {}  # by the condition that each added to the filter
        self._top = 0

    def reset(self) -> None:
        self._tally: StackTally | None = None

    def compute(self, scope: PaneScope) -> Flame:
        start = scope.seen
        if not self._tally or self._tally.off_cpu != self._off_cpu:
            self._tally, start = StackTally(off_cpu=self._off_cpu), 0
        whole = Scope(self.session, None, scope.now_ns)
        slices = scope.view.slices(start, scope.stop, scope.check)
        for columns, mask in slices if has_any_stacks(self.session) else ():
            places = np.flatnonzero(mask) + columns.start - whole.columns.start
            self._tally.add(whole, places[places >= 0])
        weights = self._tally.weights(whole, scope.blocked(), settled=self.model.finished)
        return grow_flame(weights, all_stacks(self.session), self.model.all_frames)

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
        self.computed = False
        self.present(Flame("all"))
        self.recompute()

    def choose(self) -> None:
        if not (box := self._selected()) or not box.names:
            return
        flame = box.flame
        condition = equals("comm", flame.comm)
        if flame.frame and flame.frame.symbol:
            interpreted = flame.frame.interpreted
            condition = in_frame(flame.frame) if interpreted else in_function(flame.frame.symbol)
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

    def selected_code(self) -> Code:
        return Code(None, box.flame.frame if (box := self._selected()) else None)

    def explain(self) -> Sequence[Spans]:
        if not (box := self._selected()):
            return []
        flame = box.flame
        own = format_duration(flame.ns - sum(child.ns for child in flame.children.values()))
        place = [[("muted", flame.frame.place)]] if flame.frame else []
        callers: list[Spans] = [[("muted", "in "), ("call", name)] for name in box.names[-2::-1]]
        return [self._summary(), [("plain", f"{own} in itself")], *place, [], *callers]

    def placeholder(self) -> str:
        if text := self.instead_of_result():
            return text
        scheduling = self.session.scheduling
        or_key = ", or press {record_more}" if self.model.can_record_more else ""
        if self._off_cpu and not has_stacks(self.session) and len(scheduling.switched_on) < 2:
            return self.with_keys(
                f"No wait has a stack. Trace with --sched --sample, or with -k{or_key}."
            )
        if not self._off_cpu and not scheduling.sample_period_ns:
            return self.with_keys(f"No sample was taken. Trace with --sample{or_key}.")
        return self.when_empty("No row has a stack.", "{flame} shows the other side.")

    def find(self, word: str, back: bool, check: Check) -> Callable[[], None] | None:
        boxes, selected = [box for line in self._lines for box in line], self._selected()
        at = next((n for n, box in enumerate(boxes) if box is selected), 0) + (not back)
        ahead = (boxes[at:] + boxes[:at])[:: -1 if back else 1]
        return next((partial(self._go, b) for b in ahead if word in b.flame.name.lower()), None)

    def _spans(self, line: list[_Box]) -> Spans:
        spans: list[Span] = [("plain", " ")]
        x, selected = 0, self._selected()
        for box in line:
            # A frame keeps its colour as the graph grows, and never has its caller's.
            shade = 2 * zlib.crc32(box.flame.name.encode()) + len(box.names) % 2
            style = "picked" if box is selected else flame_style(shade)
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
            return self.centered(self.placeholder(), y - 1, self.size.height - 1)
        depth = self._top + y - 1
        return self.strip(self._spans(self._lines[depth]) if depth < len(self._lines) else [])
