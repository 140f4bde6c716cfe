"""Running the manual's commands, in a project that has what they name."""

import re
import shlex
import shutil
import subprocess

from tests.support.running import ENVIRONMENT

# In a PID namespace, so that process 4211 is ours. It lives for as long as one attach needs.
_PRELUDE = """
set -o pipefail
start_4211() { echo 4210 >/proc/sys/kernel/ns_last_pid; sh -c 'while sleep 0.1; do :; done' & }
"""


def commands(pages):
    blocks = (
        b for p in pages for b in re.findall(r"```(?:sh|console)\n(.*?)```", p.read_text(), re.S)
    )
    lines = (line.removeprefix("$ ") for block in blocks for line in block.splitlines())
    return list(
        dict.fromkeys(re.sub(r"\s+#.*", "", c) for c in lines if c.startswith("ptrace-tui "))
    )


def in_project(home, build, program):
    """Gives what runs a script there, with `program` for ptrace-tui."""
    home.mkdir(exist_ok=True)
    prelude = f'{_PRELUDE}ptrace-tui() {{ {shlex.join(map(str, program))} "$@"; }}\n'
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
            [*wrapper, prelude + script], env=ENVIRONMENT | {"HOME": home}, **options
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


def assert_succeeds(command, run_script):
    script = command
    if "-p 4211" in command:
        limit = "" if re.search("--time-limit|--snapshot", command) else " --time-limit 300ms"
        script = "start_4211; " + command.replace("-p 4211", "-p 4211" + limit)
    if "--diff" in command:
        script = f"cp run.ptui good.ptui; cp run.ptui bad.ptui; {command}"
    done = run_script(script)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
