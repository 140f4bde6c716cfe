"""The Pythons that tests trace, and comparing their frames with what they say themselves."""

import json
import os
from pathlib import Path

import pytest

from tests.support.running import ROOT

WORKLOAD = ROOT / "tests" / "workloads" / "python_frames.py"
DISTRIBUTIONS = Path("/usr/bin/python3")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_INSTALLED = ["3.9", "3.10", "3.12", "3.13", "3.14", "3.14t"]  # by scripts/pythons
_FURTHER = [path for path in os.environ.get("PTRACE_TUI_PYTHONS", "").split(":") if path]
KNOWN = ["distribution", *_INSTALLED, *_FURTHER]


def python(name):
    if name == "distribution" or name in _FURTHER:
        return Path(name) if name in _FURTHER else DISTRIBUTIONS
    path = _CACHE / "ptrace-tui" / "pythons" / name / "bin" / "python"
    if not path.exists():
        pytest.skip(f"needs Python {name}; run scripts/pythons")
    return path


def python_frames(stack):
    """Outermost first, as a traceback has them."""
    frames = [frame for frame in reversed(stack) if frame["language"] == "python"]
    return [[frame["symbol"], frame["file"], frame["line"]] for frame in frames]


def marked(rows):
    """The stack of each of the workload's marks, by its name."""
    paths = ((row.get("args", {}).get("filename", ""), row) for row in rows)
    return {path.removeprefix("mark:"): row for path, row in paths if path.startswith("mark:")}


def assert_as_it_says(rows, own_account):
    """`own_account` is the JSON that the workload printed."""
    expected, found = json.loads(own_account), marked(rows)
    assert expected and found.keys() == expected.keys()
    for name, frames in expected.items():
        assert python_frames(found[name]["stack"]) == frames, name
