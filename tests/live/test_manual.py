"""The commands in the README and docs/ work, and their links lead somewhere."""

import re
import shlex

import pytest

from ptrace_tui.cli.options.parser import parse_arguments
from tests.support.manual import assert_succeeds, commands, in_project
from tests.support.running import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need another host, a service or an ambiguous name, and are run by tests of their own.
ONLY_PARSED = re.compile(r" --remote | -G | \./app\b| https://")


@pytest.mark.parametrize("command", [c for c in commands(PAGES) if ONLY_PARSED.search(c)])
def test_the_options_exist(command):
    assert parse_arguments(shlex.split(command)[1:])


@pytest.fixture(scope="module")
def run_in_project(build, tmp_path_factory):
    return in_project(tmp_path_factory.mktemp("manual"), build, COMMAND)


@pytest.mark.privileged
@pytest.mark.parametrize("command", [c for c in commands(PAGES) if not ONLY_PARSED.search(c)])
def test_a_command_succeeds(command, run_in_project):
    assert_succeeds(command, run_in_project)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], name
