"""The commands in the README and docs/ work, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess

import pytest

from ptrace_tui.cli.options.parser import parse_arguments
from tests.support.running import COMMAND, ENVIRONMENT, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need another host, a service or an ambiguous name, and are run by tests of their own.
ONLY_PARSED = re.compile(r" --remote | -G | \./app\b| https://")

# In a PID namespace, so that process 4211 is ours. It lives for as long as one attach needs.
PRELUDE = f"""
set -o pipefail
ptrace-tui() {{ {shlex.join(COMMAND)} "$@"; }}
start_4211() {{ echo 4210 >/proc/sys/kernel/ns_last_pid; sh -c 'while sleep 0.1; do :; done' & }}
"""


def commands():
    blocks = (
        b for p in PAGES for b in re.findall(r"```(?:sh|console)\n(.*?)```", p.read_text(), re.S)
    )
    lines = (line.removeprefix("$ ") for block in blocks for line in block.splitlines())
    return list(
        dict.fromkeys(re.sub(r"\s+#.*", "", c) for c in lines if c.startswith("ptrace-tui "))
    )


@pytest.mark.parametrize("command", [c for c in commands() if ONLY_PARSED.search(c)])
def test_the_options_exist(command):
    assert parse_arguments(shlex.split(command)[1:])


@pytest.fixture(scope="module")
def run_in_project(build, tmp_path_factory):
    home = tmp_path_factory.mktemp("manual")
    for name in ("server", "shop"):
        shutil.copy(build("manual_server"), home / name)
    for name in ("app.py", "shop.py"):
        (home / name).write_text("import os\nos.access('shop.conf', os.F_OK)\n")
    (home / "Makefile").write_text("all:\n\t./server\n")
    (home / "hello.c").write_text("int main(void) { return 0; }\n")

    def run_script(script):
        wrapper = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "bash", "-c"]
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "cwd": home}
        return subprocess.run(
            [*wrapper, PRELUDE + script], env=ENVIRONMENT | {"HOME": home}, **options
        )

    folders = (
        "man/man1",
        "bash-completion/completions",
        "../../.zfunc",
        "../../.config/fish/completions",
    )
    for folder in folders:
        (home / ".local/share" / folder).mkdir(parents=True)
    done = run_script(
        "git init -q; strace -fo strace.log make; ptrace-tui -w run.ptui make && gzip -k run.ptui"
    )
    assert done.returncode == 0, done.stderr
    return run_script


@pytest.mark.privileged
@pytest.mark.parametrize("command", [c for c in commands() if not ONLY_PARSED.search(c)])
def test_a_command_succeeds(command, run_in_project):
    script = command
    if "-p 4211" in command:
        limit = "" if re.search("--time-limit|--snapshot", command) else " --time-limit 300ms"
        script = "start_4211; " + command.replace("-p 4211", "-p 4211" + limit)
    if "--diff" in command:
        script = f"cp run.ptui good.ptui; cp run.ptui bad.ptui; {command}"
    done = run_in_project(script)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], name
