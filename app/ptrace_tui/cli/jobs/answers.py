"""Writing the answers that --findings and --report ask for."""

import contextlib
import gc
import os
from collections.abc import Iterable
from typing import Any

from ptrace_tui.analysis.past import keep_past
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.cli.messages import warn
from ptrace_tui.cli.output import Output
from ptrace_tui.cli.settings import Destination
from ptrace_tui.query.filter import Filter
from ptrace_tui.report.answers.registry import answer_named
from ptrace_tui.report.colors import colored
from ptrace_tui.report.values import to_json
from ptrace_tui.spans import Spans, plain
from ptrace_tui.store.session import Session
from ptrace_tui.system.allocator import keep_freed_memory

_WIDTH_OFF_A_TERMINAL = 160
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # answers make many, and few cycles


def terminal_width(output: Output) -> int | None:
    with contextlib.suppress(OSError):
        return os.get_terminal_size(output.descriptor).columns or None
    return None


def _write(output: Output, lines: Iterable[str]) -> None:
    for line in lines:
        output.write(f"{line}\n".encode())
        if output.failed:
            return


def write_objects(output: Output, objects: Iterable[dict[str, Any]]) -> None:
    _write(output, map(to_json, objects))


def write_lines(to: Destination, output: Output, lines: Iterable[Spans]) -> None:
    _write(output, map(colored if output.wants_color(to.color) else plain, lines))


def _note(text: str) -> Spans:
    return [("lost", "Note"), ("plain", f": {text}")]


def prepare_answers(names: list[str], session: Session, chosen: Filter) -> None:
    """Call it before any row is read."""
    keepers = [keeper for name in names for keeper in answer_named(name).KEEPERS]
    keep_past(session, keepers, chosen)
    session.keep_all()


def print_answers(
    names: list[str], session: Session, chosen: Filter, to: Destination, output: Output
) -> None:
    keep_freed_memory(1 << 30)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    scope = Scope(session, chosen)
    for name in names:
        answer_named(name).check(session)
    for name in names:
        answer = answer_named(name)
        if to.format == "json":
            write_objects(output, answer.objects(scope))
            for remark in answer.remarks(scope):
                warn(remark)
            continue
        width = terminal_width(output) or _WIDTH_OFF_A_TERMINAL
        write_lines(to, output, answer.lines(scope, width))
        write_lines(to, output, map(_note, answer.remarks(scope)))
    if to.format != "json" and (weaknesses := scope.weaknesses()):
        note = f"not every call is in this session ({'; '.join(weaknesses)})"
        write_lines(to, output, [_note(note)])
