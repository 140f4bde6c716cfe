"""The Textual screen.

Every list paints only its visible lines (`lines.py`). One thread reads the file, others scan for
filters and panes in slices that can be cancelled, and a timer pulls what is new. Those threads give
way to each key (`model/precedence.py`).

Where Textual's own behaviour does not suit, `tests/ui/test_screen_input.py` holds ours:

- Keys and pastes act at once, and are not queued for the widget in focus. What is typed ahead then
  finds the focus where the last key left it.
- The focus stays when the window loses it. So does a half-typed prompt.
- `driver.py` is a subclass of Textual's driver. That ends at a byte that is no UTF-8, paints on
  standard error, and hangs when the terminal does.
"""
