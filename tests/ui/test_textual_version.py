"""tui/driver.py counts on how Textual's driver uses its own public members."""

import tomllib

from packaging.requirements import Requirement

from tests.support.running import ROOT


def test_an_untried_major_release_is_not_installed():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (textual,) = (found for found in map(Requirement, wanted) if found.name == "textual")
    assert "9.0" not in textual.specifier
