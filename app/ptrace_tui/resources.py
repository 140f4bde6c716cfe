"""Finding the files that ship beside the code."""

from pathlib import Path
from typing import Literal

DEMO_SOURCE = Path(__file__).resolve().with_name("demo") / "shop.c"
DEMO_SESSION = DEMO_SOURCE.with_suffix(".ptui")  # scripts/record-demo makes it


def data_directory(name: Literal["bpf", "themes"]) -> Path:
    """A wheel holds these inside the package; a checkout has them at its top level."""
    package = Path(__file__).resolve().parent
    installed = package / "data" / name
    return installed if installed.is_dir() else package.parent.parent / name
