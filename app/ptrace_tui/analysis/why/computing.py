"""The causes that are time on a CPU, by the function that samples found."""

from collections.abc import Iterator

from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.why.cause import Cause, shares
from ptrace_tui.format.records import Thread
from ptrace_tui.query.filter import conjoin


def computing_causes(samples: Samples, task: int, thread: Thread, total_ns: int) -> Iterator[Cause]:
    """For so much time on a CPU. They may not account for all of it."""
    counts = {function: function.samples for function in samples.by_function(task)}
    for function, ns in shares(total_ns, counts, samples.period_ns).items():
        what = f"computed in {function.code.text}{function.really_in}"
        rows = conjoin(f"tid == {thread.tid}", function.filter)
        yield Cause("cpu", ns, thread, what, rows, function.code.stack)
