"""A real terminal to run the product in."""

import contextlib
import shlex
import subprocess

from tests.support.running import COMMAND, ENVIRONMENT, wait_until


class Tmux:
    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *words):
        command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *words]
        env = ENVIRONMENT | {"HOME": str(self.directory), "SHELL": "/bin/sh"}
        return subprocess.run(
            command, env=env, cwd=self.directory, capture_output=True, text=True
        ).stdout

    def text(self):
        return self("capture-pane", "-p")

    def press(self, *keys):
        self("send-keys", *keys)

    def send(self, data):
        """As the terminal would, in one piece."""
        self.press("-H", *(f"{byte:02x}" for byte in data))

    def wait_for(self, text):
        try:
            wait_until(lambda: text in self.text(), repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text()}") from None

    @property
    def viewer(self):
        return int(wait_until((self.directory / "pid").read_text))


@contextlib.contextmanager
def in_tmux(directory, *args, size=(160, 40), before="", after="", program=COMMAND):
    """When ptrace-tui ends, the pane says `status N`, and `restored` if its modes are as before.

    `before` and `after` are the shell's words around the command.
    """
    tmux = Tmux(directory)
    command = shlex.join(
        ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *map(str, [*program, *args])]
    )
    command = f"{before} {command} {after}"
    script = (
        f'm=$(stty -g); {command}; echo status $?; [ "$m" = "$(stty -g)" ] && echo restored; cat'
    )
    (directory / "pid").write_text("")
    tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), script)
    try:
        yield tmux
    finally:
        tmux("kill-server")
