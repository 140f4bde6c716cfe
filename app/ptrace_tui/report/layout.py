"""Fitting styled text to a width."""

from collections.abc import Iterable

from rich.cells import cell_len, chop_cells, set_cell_size

from ptrace_tui.spans import Span, Spans

LEVELS = " ▁▂▃▄▅▆▇█"


def _cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(spans: Spans) -> int:
    return sum([_cells(text) for _, text in spans])


def clip(spans: Spans, width: int) -> list[Span]:
    """At most so wide, ending in `…` if something was cut."""
    if width_of(spans) <= width:
        return list(spans)
    kept: list[Span] = []
    room = width - 1
    for style, text in spans:
        if _cells(text) > room:
            kept.append((style, set_cell_size(text, max(room, 0))))
            break
        kept.append((style, text))
        room -= _cells(text)
    return [*kept, ("muted", "…")] if width > 0 else []


def skip(spans: Spans, count: int) -> list[Span]:
    """Without the first characters, and starting with `…` if there were any."""
    if count <= 0:
        return list(spans)
    kept: list[Span] = [("muted", "…")]
    for style, text in spans:
        if len(text) > count:
            kept.append((style, text[max(count, 0) :]))
        count -= len(text)
    return kept


def fit(spans: Spans, width: int, *, right: bool = False) -> list[Span]:
    """Exactly so wide."""
    kept = clip(spans, width)
    padding = [("plain", " " * (width - width_of(kept)))]
    return padding + kept if right else kept + padding


def spread(left: Spans, right: Spans, width: int) -> list[Span]:
    """One at each end of a line. The left gives way."""
    return [*fit(left, max(width - width_of(right), 0)), *clip(right, width)]


def wrap(spans: Spans, width: int, indent: int = 0) -> list[list[Span]]:
    """Lines of at most this width, broken at spaces where that is possible."""
    indent = min(indent, width // 2)
    lines: list[list[Span]] = [[]]
    room = width
    for style, text in spans:
        words = text.split(" ")
        for word in [word + " " for word in words[:-1]] + words[-1:]:
            size = _cells(word.rstrip(" "))
            if size > room and (size <= width - indent or room < 8):
                lines.append([("plain", " " * indent)])
                room = width - indent
            if size > room:
                first = chop_cells(word, max(room, 2))[0]
                *whole, last = [first, *chop_cells(word[len(first) :], max(width - indent, 2))]
                for piece in whole:
                    lines[-1].append((style, piece))
                    lines.append([("plain", " " * indent)])
                room = width - indent
            else:
                last = word if _cells(word) <= room else word.rstrip(" ")
            lines[-1].append((style, last))
            room -= _cells(last)
    return lines


def wrap_within(spans: Spans, width: int, most: int) -> list[list[Span]]:
    """At most so many lines, ending in `…` if something was cut."""
    if most <= 1:
        return [clip(spans, width)] * most
    lines = wrap(clip(spans, width * (most + 1)), width)
    if len(lines) > most:
        lines[most - 1 :] = [clip([*lines[most - 1], *lines[most], ("plain", " " * width)], width)]
    return lines


def marked(spans: Spans, word: str) -> list[Span]:
    """With each occurrence of a lower-case word picked out."""
    out: list[Span] = []
    for style, text in spans:
        rest = text
        while len(rest) == len(lower := rest.lower()) and (at := lower.find(word)) >= 0:
            out += [(style, rest[:at]), ("match", rest[at : at + len(word)])]
            rest = rest[at + len(word) :]
        out.append((style, rest))
    return out


def sparkline(counts: Iterable[float]) -> str:
    """Never a full cell, so that those on neighbouring lines stay apart."""
    values = list(counts)
    top = max(values, default=0)
    return "".join(LEVELS[max(round(6 * value / top), 1) if value > 0 else 0] for value in values)


def format_count(count: float) -> str:
    for unit, scale in ("G", 1e9), ("M", 1e6), ("k", 1e3):
        if count >= scale:
            return f"{count / scale:.1f}{unit}"
    return f"{count:.0f}"


def format_rate(per_second: float) -> str:
    return format_count(per_second) + "/s"
