"""Telling the kernels that preempt BPF programs."""

import pytest

from ptrace_tui.collector.bpf.tracepoints import preempts_programs

DYNAMIC = "#1 SMP PREEMPT_DYNAMIC Debian"


@pytest.mark.parametrize(
    ("release", "version", "modes", "command_line", "preempts"),
    [
        ("6.12.0", DYNAMIC, "none voluntary (full)", "preempt=full", False),
        ("7.2.13+deb14-amd64", DYNAMIC, "full (lazy) ", "quiet", True),
        ("7.2.13+deb14-amd64", DYNAMIC, "full (lazy) ", "preempt=none", True),
        ("7.0.0-14-generic", DYNAMIC, None, "quiet", True),
        ("7.3.0", DYNAMIC, None, "quiet preempt=none", False),
        ("7.3.0", DYNAMIC, None, "preempt=none preempt=full", True),
        ("7.3.0", DYNAMIC, "none (voluntary) full", "", False),
        ("7.3.0", "#1 SMP PREEMPT_RT", None, "preempt=none", True),
        ("7.3.0", "#1 SMP", None, "", False),
    ],
)
def test_which_kernels_preempt(release, version, modes, command_line, preempts):
    assert preempts_programs(release, version, modes, command_line) == preempts
