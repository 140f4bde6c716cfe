"""The findings of a session that may be too large or too busy to be looked at whole."""

import re
from collections.abc import Iterator
from functools import partial

from ptrace_tui.analysis.findings.rules import RULES, Finding, find_findings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.answers.findings import explained
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Spans
from ptrace_tui.tui.summary.line import Statement
from ptrace_tui.units import counted

_MOST_SHOWN, _MOST_OF_A_RULE, _MOST_KEPT = 8, 3, 200
_GRAVITY = {rule.name: rank for rank, rule in enumerate(RULES)}


def _subject(finding: Finding) -> tuple[str, str]:
    """Its figures change as it grows. The ids in `name/12` are none."""
    return finding.rule, re.sub(r"(?<![/0-9])[0-9][0-9.,]*( [mµn]?s\b)?", "", finding.text)


def findings_so_far(scope: Scope, earlier: list[Finding]) -> list[Finding]:
    """The gravest first. One stays when its first rows are no longer looked at."""
    found = find_findings(scope)
    if scope.left_out:
        subjects = set(map(_subject, found))
        gone = (one for one in earlier if one.rows and one.rows.start < scope.columns.start)
        found += [one for one in gone if _subject(one) not in subjects][:_MOST_KEPT]
    return sorted(found, key=lambda finding: _GRAVITY[finding.rule])


def calm(scope: Scope) -> Entry:
    calls = scope.session.totals.syscalls
    among = f" in {counted(calls, 'call')}" if calls else ""
    text: Spans = [("plain", f"No problem has been seen{among}.")]
    if scope.left_out:
        text = [("plain", "No problem has been seen in the rows that were looked at.")]
    elif weaknesses := scope.weaknesses():
        text = [*text, ("muted", f" Not all are known: {'; '.join(weaknesses)}.")]
    return Entry("calm", [Statement(("good", "✓"), [], text, 2, action="next_focus")])


def problem_entries(scope: Scope, findings: list[Finding]) -> Iterator[Entry]:
    """Many of one rule do not crowd out the others."""
    shown: list[Finding] = []
    for finding in findings:
        if sum(one.rule == finding.rule for one in shown) < _MOST_OF_A_RULE:
            shown.append(finding)
    for rank, finding in enumerate(shown := shown[:_MOST_SHOWN]):
        doubt = "warning", "uncertain: " if finding.caveat else ""
        text = [("error", finding.rule), ("plain", "  "), doubt, ("plain", finding.text)]
        view = "waits" if finding.rule == "deadlock" and not finding.rows else ""
        yield Entry(
            (*_subject(finding), sum(_subject(one) == _subject(finding) for one in shown[:rank])),
            [Statement(("error", "problem"), [], text, 2 if len(shown) > 2 else 3, view)],
            finding.filter,
            finding.rows[-1] if finding.rows else None,
            partial(explained, finding),
            stack=finding.stack,
        )
    if rest := len(findings) - len(shown):
        more = [("plain", f"and {rest:,} more")]
        yield Entry(
            "more findings", [Statement(("error", "problem"), [], more, 1, view="findings")]
        )
    if scope.left_out:
        rows = f"{len(scope.columns):,} rows, of {len(scope.columns) + scope.left_out:,}"
        text = [("muted", f"This looks at the latest {rows}; Findings looks at all.")]
        yield Entry("left out", [Statement(("muted", "partial"), [], text, 2, view="findings")])
