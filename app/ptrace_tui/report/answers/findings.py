"""The problems that a session shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ptrace_tui.analysis.findings.rules import Finding, find_findings, past_findings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import shell_word
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.frames import code_members
from ptrace_tui.report.table import Cell, Entry, TableColumn, show_cell
from ptrace_tui.spans import Spans
from ptrace_tui.units import counted

_LONGEST_FILTER_SHOWN = 300


def explained(finding: Finding) -> list[Spans]:
    paragraphs: list[Spans] = [[("bad", finding.rule)], [("plain", finding.text)]]
    if finding.caveat:
        paragraphs += [[], [("warning", f"Uncertain: {finding.caveat}")]]
    return paragraphs


class FindingsAnswer(Answer):
    EMPTY = "No problem has been seen."
    REMEDY = "With --sched, throttling, starving and contended locks are seen too."
    KEEPERS = (past_findings,)
    TIMED = False
    COLUMNS = (
        TableColumn("rule", 18, lambda rule: [("bad", rule)]),
        TableColumn("observed", show=show_cell),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        for place, finding in enumerate(find_findings(scope)):
            spans = [("warning", "uncertain: " if finding.caveat else ""), ("plain", finding.text)]
            cells = finding.rule, Cell(finding.text, spans)
            explain = partial(explained, finding)
            yield Entry(place, cells, finding.filter, explain=explain, stack=finding.stack)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for finding in find_findings(scope):
            text = f"{finding.text} [{finding.caveat}]" if finding.caveat else finding.text
            yield {
                "type": "finding",
                "rule": finding.rule,
                "text": text,
                "filter": finding.filter,
                **code_members(finding.stack),
            }

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        findings = find_findings(scope)
        for finding in findings:
            yield [("error", finding.rule), ("plain", f": {finding.text}")]
            if finding.caveat:
                yield [("lost", f"    uncertain: {finding.caveat}")]
            if len(finding.filter) <= _LONGEST_FILTER_SHOWN:
                yield [("comment", f"    --filter {shell_word(finding.filter)}")]
        if not findings:
            yield [("plain", f"No findings in {counted(scope.session.totals.syscalls, 'call')}.")]


ANSWER = FindingsAnswer()
