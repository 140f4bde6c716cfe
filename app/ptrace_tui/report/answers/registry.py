"""Every answer, by the name of its file. The options need the names before numpy has loaded."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptrace_tui.report.answers.answer import Answer

QUESTIONS = (  # for --report
    "waits",
    "lookups",
    "conversations",
    "requests",
    "endpoints",
    "time",
    "why",
    "faults",
)


def answer_named(name: str) -> "Answer":
    answer: Answer = importlib.import_module(f"ptrace_tui.report.answers.{name}").ANSWER
    return answer
