"""What the user must know about a session: faults, loss, damage, drops and notes."""

from ptrace_tui.escape import printable
from ptrace_tui.report.loss import session_loss
from ptrace_tui.report.marks import marks_sentence
from ptrace_tui.spans import Span, Spans
from ptrace_tui.tui.event_line import clock_time
from ptrace_tui.tui.model.model import Model
from ptrace_tui.units import format_duration


def notices_of(model: Model) -> list[Span]:
    """The gravest first."""
    session = model.session
    found: list[Span] = []
    if model.fault:
        found.append(("error", f"tracing stopped: {' '.join(model.fault.splitlines())}"))
    if loss := session_loss(session):
        found.append(("error", loss))
    if model.finished and model.source.done:  # not if we left before the end
        found += [("error", text) for text in session.damage()]
    found += [("warning", text) for text in dict.fromkeys(n.text for n in session.notes[::-1])]
    found += [("warning", text) for text in session.skipped()]
    if not model.source.live and (caught := marks_sentence(session)):
        found.append(("warning", caught))
    return [(style, printable(text)) for style, text in found]


def about(model: Model, notices: list[Span]) -> list[Spans]:
    session, header = model.session, model.session.header
    began = clock_time(header.wall_ns, "%Y-%m-%d %H:%M:%S") if header.wall_ns else ""
    facts = {
        "target": header.target,
        "file": session.file.label if session.file.label != header.target else "",
        "began": began,
        "length": format_duration(model.source.now_ns()) if header.has_times else "",
        "ended": session.end.reason if session.end else "",
        "engine": header.engine,
        "machine": " ".join(filter(None, (header.host, header.kernel, header.abi))),
        "only": " ".join(header.restrictions),
        "injected": " ".join(header.injections),
        "syscalls": f"{session.totals.syscalls:,} recorded, {session.totals.lost_calls:,} lost",
        "dropped": f"the oldest {session.start:,} rows" if session.start else "",
        "processes": f"{len(session.processes):,}",
        "version": header.version,
    }
    lines: list[Spans] = [
        [("label", f"{name:<11}"), ("plain", printable(text))]
        for name, text in facts.items()
        if text
    ]
    return lines + [line for notice in notices for line in ([], [notice])]
