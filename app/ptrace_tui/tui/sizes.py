"""The size of a workload's pty, which must be known before the screen loads."""

_BARS = 4  # the status line, the tabs, the filter and the footer
_BORDER = _SCROLLBAR = 1


def pty_size(columns: int, lines: int) -> tuple[int, int]:
    """The lines and columns that show while the user types there, on a terminal of this size.

    Nothing else may count: each change interrupts the workload with SIGWINCH.
    """
    return max((lines - _BARS) * 3 // 4 - _BORDER, 1), max(columns - _SCROLLBAR, 2)
