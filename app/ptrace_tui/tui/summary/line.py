"""One statement of the overview."""

from typing import NamedTuple

from ptrace_tui.spans import Span, Spans


class Statement(NamedTuple):
    """It is the one cell of an entry, whose filter, row and call are its evidence."""

    topic: Span  # said once for neighbours that share it
    figure: Spans  # a time; empty if the text is to begin here
    text: Spans
    lines: int = 1  # that it may take until it is selected
    view: str = ""  # that has its evidence, if the rows do not
    action: str = ""  # that Enter performs, if it has no evidence
    alarming: bool = False  # though no rule has found a problem
