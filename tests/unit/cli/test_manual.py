import argparse
import re
import shlex
import subprocess
from itertools import takewhile

import pytest

from ptrace_tui.cli.options.manual import completion_script, man_page
from ptrace_tui.cli.options.parser import EXAMPLES, build_parser, parse_arguments
from ptrace_tui.query.fields import FIELDS
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.tui.actions import GROUPS
from ptrace_tui.tui.tabs import PANES
from tests.support.running import ENVIRONMENT, PATIENCE, ROOT, run

ACTIONS = [action for action in build_parser()._actions if action.help != argparse.SUPPRESS]
FLAGS = [flag for action in ACTIONS for flag in action.option_strings]

# Each prints what its shell offers after the words in $1, given the script in ./script.
OFFERS = {
    "bash": """source ./script; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p ptrace-tui | grep -o '_[a-z_]*'); echo "${COMPREPLY[@]}" """,
    "fish": "source ./script; complete -C $argv[-1]",
    "zsh": """cp script _ptrace-tui; zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; echo re""ady'
        zpty -r shell seen '*ready*'
        zpty -w shell "$1"$'\\t\\C-aecho \\C-e en""d'
        zpty -r shell seen '*end*'; zpty -d shell; print -r -- $seen""",
}


def output(*command, **options):
    env = ENVIRONMENT | {"TERM": "xterm", "HOME": str(options.get("cwd", "/"))}
    done = subprocess.run(
        command, capture_output=True, text=True, env=env, timeout=PATIENCE, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_man_page_renders_with_every_option():
    page = output("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=man_page())
    assert set(FLAGS) | set(FIELDS) <= set(re.findall(r"[\w-]+(?:\.\w+)?", page))
    assert "ptrace-tui make -j4" in page


@pytest.mark.parametrize("shell", OFFERS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("--errno-s", "--errno-summary"),
        ("--format par", "parquet"),
        ("-e getppi", "getppid"),
        ("-i scr", "script"),
        ("-T sha256s", "sha256sum"),
    ],
)
def test_completion_in_a_real_shell(tmp_path, shell, typed, offered):
    (tmp_path / "script").write_text(completion_script(shell))
    if shell == "fish":  # or it sets about reading every man page
        (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    assert offered in output(shell, "-c", OFFERS[shell], shell, f"ptrace-tui {typed}", cwd=tmp_path)


@pytest.mark.parametrize("page", ["filters", "output", "migrating"])
def test_the_commands_in_the_manual_are_valid(page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    commands = re.findall(r"(?m)^ptrace-tui (.*)$", text)
    assert commands
    for command in commands:
        words = takewhile(lambda word: word not in "|>", shlex.split(command, comments=True))
        parse_filter(parse_arguments(list(words)).filter or "")


def test_the_help_begins_with_ten_commands_that_are_valid():
    lines = run("--help", check=True).stdout.splitlines()[2:12]
    assert len(EXAMPLES) == 10
    for line, words in zip(lines, EXAMPLES, strict=True):
        assert line.startswith(f"  ptrace-tui {words}  ") and len(line) < 80
        assert parse_arguments(words.split())


def test_the_manual_has_every_action_and_view():
    text = (ROOT / "docs/screen.md").read_text()
    actions = [action.id for group in GROUPS.values() for action in group]
    assert [name for name in (*actions, *PANES) if f"`{name}`" not in text] == []


def test_the_manual_has_every_field():
    text = (ROOT / "docs/filters.md").read_text()
    assert [name for name in FIELDS if f"`{name}`" not in text] == []
