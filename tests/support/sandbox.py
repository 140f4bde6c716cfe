"""Private mount and PID namespaces, with a user, sudo rules and a /proc of their own.

Run as a script, this file is the namespaces' first process. Nothing that it does shows outside.
"""

import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

from tests.support.running import ROOT, wait_until

USER, UID, PASSWORD = "tester", 61001, "correct horse"
STRANGER, STRANGER_UID = "stranger", 61002  # may not use sudo
HOME = "/run/home"
ENVIRONMENT = {"PATH": "/run/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}
OTHER_SUDO = os.environ.get("PTRACE_TUI_TEST_SUDO")  # a program to stand in its place, as sudo-rs


class Sandbox:
    def __init__(self):
        unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._keeper = subprocess.Popen(
            [*unshare, sys.executable, "-m", "tests.support.sandbox"],
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ENVIRONMENT,
        )
        assert self._keeper.stdout.readline() == b"ready\n"
        if OTHER_SUDO:
            shutil.copy(OTHER_SUDO, self.path("/run/bin/sudo"))
            self.path("/run/bin/sudo").chmod(0o4755)

    def close(self):
        """The first process ends with its input, and the kernel ends all the rest."""
        self._keeper.communicate()

    def path(self, inside):
        return Path(f"/proc/{self._keeper.pid}/root", os.path.join(HOME, inside).lstrip("/"))

    def command(self, *command, user=None):
        spaces = f"/proc/{self._keeper.pid}/ns"
        enter = ["nsenter", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        enter += ["env", "-C", HOME, f"HOME={HOME}"]
        if user:
            enter += ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        return [*enter, *map(str, command)]

    def start(self, *command, user=None, env=None, **options):
        """It has no terminal, whatever the tests were started from."""
        defaults = {"stdin": subprocess.DEVNULL, "start_new_session": True, "text": True}
        defaults |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        defaults["env"] = ENVIRONMENT | (env or {})
        return subprocess.Popen(self.command(*command, user=user), **defaults | options)

    def run(self, *command, **options):
        process = self.start(*command, **options)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def allow_sudo(self, *, password):
        rule = "ALL" if password else "NOPASSWD: ALL"
        quiet = "" if OTHER_SUDO else "Defaults !syslog, !fqdn, !pam_session, lecture=never\n"
        self.path("/etc/sudoers").write_text(
            f"{quiet}Defaults use_pty, timestamp_timeout=0\n"
            f'Defaults secure_path="{ENVIRONMENT["PATH"]}"\n{USER} ALL=(ALL) {rule}\n'
        )


class Shell:
    """An interactive shell in the sandbox, on a terminal of tmux's."""

    def __init__(self, sandbox, **options):
        self._sandbox = sandbox
        socket = f"{HOME}/{id(self)}.tmux"
        self._tmux = lambda *words: sandbox.run("tmux", "-S", socket, *words, **options).stdout

    def __enter__(self):
        self._tmux("new-session", "-d", "-x", "120", "-y", "40", "sh")
        return self

    def __exit__(self, *_):
        print(self.text())  # shown if the test fails
        self._tmux("kill-server")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def enter(self, line):
        self.press("-l", line + "\r")

    def text(self):
        return self._tmux("capture-pane", "-p")

    def expect(self, text):
        wait_until(lambda: text in self.text(), repr(text))

    def resize(self, columns, lines):
        self._tmux("resize-window", "-x", columns, "-y", lines)

    def modes(self):
        terminal = self._tmux("display", "-p", "#{pane_tty}").strip()
        return self._sandbox.run("stty", "-a", "-F", terminal).stdout


def _mount(*arguments, **options):
    subprocess.run(["mount", "--no-mtab", "--no-canonicalize", *arguments], check=True, **options)


def _let_users_reach(directories):
    """The interpreter and the checkout may lie in a home directory that only root can enter."""
    opened = {directory: os.open(directory, os.O_PATH) for directory in directories}
    for directory, descriptor in sorted(opened.items()):
        for parent in reversed(directory.parents):
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                _mount("-t", "tmpfs", "-o", "mode=755", "none", parent)
        if not directory.exists():
            directory.mkdir(parents=True)
            _mount("--rbind", f"/proc/self/fd/{descriptor}", directory, pass_fds=[descriptor])


def _make_accounts():
    for name in ("upper", "work"):
        os.makedirs(f"/run/etc/{name}")
    layers = "lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work"
    hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
    users = {"root": 0, "sshd": 61000, USER: UID, STRANGER: STRANGER_UID}
    files = {
        "passwd": [f"{name}:x:{uid}:{uid}::{HOME}:/bin/sh" for name, uid in users.items()],
        "group": [*(f"{name}:x:{uid}:" for name, uid in users.items()), f"extra:x:61003:{USER}"],
        "shadow": [f"{name}:{hashed if name == USER else '*'}:20000::::::" for name in users],
        "hosts": [f"127.0.0.1 localhost {os.uname().nodename}"],
        "sudoers": [],
    }
    for name, lines in files.items():
        Path("/run/etc/upper", name).write_text("".join(f"{line}\n" for line in lines))
    os.chmod("/run/etc/upper/sudoers", 0o440)
    _mount("-t", "overlay", "-o", layers, "overlay", "/etc")


def _first_process():
    assert os.getpid() == 1
    os.umask(0o022)
    needed = (ROOT, sys.prefix, sys.base_prefix, *sys.path)
    _let_users_reach({Path(path).resolve() for path in needed if os.path.isdir(path)})
    _mount("-t", "tmpfs", "-o", "mode=755", "none", "/run")
    _make_accounts()
    for directory in (HOME, "/run/bin", "/run/sshd"):
        os.mkdir(directory)
    os.chown(HOME, UID, UID)
    launcher = Path("/run/bin/ptrace-tui")
    launcher.write_text(
        f"#!{sys.executable}\nimport sys\nfrom ptrace_tui.cli.main import main\nsys.exit(main())\n"
    )
    launcher.chmod(0o755)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps orphans
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _first_process()
