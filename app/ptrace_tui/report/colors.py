"""Colour in text. It uses the terminal's own sixteen, which suit any background."""

from collections.abc import Iterable

from ptrace_tui.spans import Span

_CODES = {
    "call": "1",
    "label": "2",
    "constant": "35",
    "string": "32",
    "path": "33",
    "descriptor": "36",
    "file": "36",
    "error": "1;31",
    "comment": "2",
    "signal": "1;35",
    "process": "34",
    "lost": "1;31",
    "strong": "1",
    "muted": "2",
    "bad": "31",
    "warning": "33",
    "slow": "33",
}


def colored(spans: Iterable[Span]) -> str:
    return "".join(
        [
            f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style in _CODES else text
            for style, text in spans
        ]
    )
