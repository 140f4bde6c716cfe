"""A copy of the source that a test may change."""

import shutil

from tests.support.running import ROOT


def copy_source(directory):
    """Returns the environment under which `run` uses the copy."""
    for name in ("app", "bpf", "themes"):
        shutil.copytree(ROOT / name, directory / name)
    return {"PYTHONPATH": str(directory / "app")}


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1, f"{path.name} does not have this once: {old}"
    path.write_text(text.replace(old, new))
