"""A log of strace on the screen."""

from ptrace_tui.store.opening import open_input
from tests.ui.driver import open_screen

LOG = f"""\
7 execve("/bin/app", ["app"], 0x7f /* 1 var */) = 0
7 openat(AT_FDCWD, "/{"long/" * 30}a", O_RDONLY) = -1 EIO (Input/output error) (INJECTED)
7 +++ exited with 1 +++
"""


async def test_what_is_injected_is_marked_and_times_are_not_made_up(tmp_path):
    (tmp_path / "log").write_text(LOG)
    async with open_screen(open_input(str(tmp_path / "log"), follows=True), (80, 24)) as ui:
        await ui.until("SAVED")
        await ui.until("= -1 EIO (INJECTED)")
        assert "0.000000" not in ui.text()
        await ui.pane("timeline")
        await ui.until("This needs to know when calls began")
