"""Styled text as (style name, text) pairs. It is never parsed, so traced text stays text."""

from collections.abc import Iterable, Sequence

Span = tuple[str, str]  # themes give each style a colour
Spans = Sequence[Span]


def plain(spans: Iterable[Span]) -> str:
    return "".join([text for _, text in spans])
