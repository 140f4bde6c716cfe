"""A C struct that differs from its Python twin does not compile, so every live test fails."""

import pytest

from tests.support.copies import copy_source, replace_once
from tests.support.running import run

pytestmark = pytest.mark.privileged
LAYOUTS = "app/ptrace_tui/collector/bpf/layouts.py"


@pytest.mark.parametrize(
    ("path", "old", "new", "struct"),
    [
        ("bpf/records.h", "u64 thread;\n    u64 file;", "u64 file;\n    u64 thread;", "event"),
        ("bpf/state.h", "u64 lost_other;", "u32 lost_other;", "run"),
        ("bpf/counts.h", "u64 max_ns;", "u64 max_ns, more;", "count"),
        (LAYOUTS, "H count, H stride", "H stride, H count", "vector"),
    ],
)
def test_a_difference_is_named(path, old, new, struct, tmp_path):
    environment = copy_source(tmp_path)
    replace_once(tmp_path / path, old, new)
    done = run("--engine", "bpf", "true", env=environment)
    assert done.returncode == 1
    assert f"struct {struct} differs from its twin" in done.stderr
