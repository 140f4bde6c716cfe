"""The command line that starts a collector."""

import json
import os
import sys
from pathlib import Path

import ptrace_tui
from ptrace_tui.control.access import Access, bpf_access

# -I keeps the working directory and the environment off the import path; -B writes no bytecode.
_BOOTSTRAP = (
    "import json, os, sys; os.environ.update(json.loads(sys.argv[1])); "
    "sys.path.insert(0, sys.argv[2]); sys.path += sys.argv[3:]; "
    "from ptrace_tui.startup import start_lean; start_lean(); "
    "from ptrace_tui.collector.main import main; sys.exit(main())"
)
# What the collector reads from its environment. sudo empties that, so they go as an argument.
_VARIABLES = "PTRACE_TUI_DEBUG_PATH", "PTRACE_TUI_NO_SCAN"
_PROMPT = "[sudo] password for %p, to start ptrace-tui's collector: "


def _import_path() -> list[str]:
    """This package, then wherever its dependencies may be installed, as by `pip --user`."""
    source_root = str(Path(ptrace_tui.__file__).resolve().parent.parent)
    installs = [
        entry
        for entry in sys.path
        if os.path.isabs(entry) and os.path.basename(entry) in ("site-packages", "dist-packages")
    ]
    return [source_root, *installs]


def collector_command(engine: str) -> list[str]:
    """Goes through sudo if the engine needs privileges that only sudo can give."""
    variables = json.dumps({name: os.environ[name] for name in _VARIABLES if name in os.environ})
    command = [sys.executable, "-I", "-B", "-c", _BOOTSTRAP, variables, *_import_path()]
    access = bpf_access() if engine == "bpf" else Access.HELD
    if access is Access.SUDO:
        return ["sudo", "-n", "--", *command]
    if access is Access.SUDO_PASSWORD:
        return ["sudo", "-p", _PROMPT, "--", *command]
    return command
