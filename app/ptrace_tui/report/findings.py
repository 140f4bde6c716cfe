"""Findings as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.findings.rules import find_findings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import counted, shell_word
from ptrace_tui.decode.values import Span

_LONGEST_FILTER_SHOWN = 300


def finding_objects(scope: Scope) -> Iterator[dict[str, Any]]:
    for finding in find_findings(scope):
        text = finding.text + f" [{finding.caveat}]" * bool(finding.caveat)
        yield {"type": "finding", "rule": finding.rule, "text": text, "filter": finding.filter}


def finding_lines(scope: Scope, _width: int) -> Iterator[list[Span]]:
    findings = find_findings(scope)
    for finding in findings:
        yield [("error", finding.rule), ("plain", f": {finding.text}")]
        if finding.caveat:
            yield [("lost", f"    uncertain: {finding.caveat}")]
        if len(finding.filter) <= _LONGEST_FILTER_SHOWN:
            yield [("comment", f"    --filter {shell_word(finding.filter)}")]
    if not findings:
        yield [("plain", f"No findings in {counted(scope.session.totals.syscalls, 'call')}.")]
