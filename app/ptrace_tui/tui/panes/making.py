"""From a kind of pane to a pane."""

import importlib

from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.tabs import PaneKind


def make_pane(kind: PaneKind, model: Model) -> Pane:
    file, _, name = kind.source.partition(".")
    if not name:
        from ptrace_tui.tui.panes.answer import pane_of

        return pane_of(file)(model)
    pane: Pane = getattr(importlib.import_module(f"ptrace_tui.tui.panes.{file}"), name)(model)
    return pane
