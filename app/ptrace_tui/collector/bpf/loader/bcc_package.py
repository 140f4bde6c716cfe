"""Finding the distribution's bcc from whatever Python we run in, and a Python to run it."""

import os
import platform
import re
import sys
from pathlib import Path

from ptrace_tui.collector.privileges import Obstacle, as_root, has_file_capabilities

OLDEST_BCC = "0.18"

_SYSTEM_PYTHON = "/usr/bin/python3"
_PLACES = ("usr/lib/python3/dist-packages", "usr/lib*/python3*/site-packages")
_INSTALL = {
    "debian": "apt install python3-bpfcc",
    "ubuntu": "apt install python3-bpfcc",
    "fedora": "dnf install python3-bcc",
    "rhel": "dnf install python3-bcc",
    "suse": "zypper install python3-bcc",
    "arch": "pacman -S python-bcc",
    "alpine": "apk add py3-bcc",
}


def install_command() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    families = [release.get("ID", ""), *release.get("ID_LIKE", "").split()]
    known = (as_root(_INSTALL[family]) for family in families if family in _INSTALL)
    return next(known, "your distribution's package of bcc's Python bindings")


def find_bcc() -> Path | None:
    """The package's directory. `libbcc.py` tells it from PyPI's unrelated `bcc`."""
    system = [directory for place in _PLACES for directory in sorted(Path("/").glob(place))]
    packages = (directory / "bcc" for directory in (*map(Path, sys.path), *system))
    return next((package for package in packages if (package / "libbcc.py").is_file()), None)


def bcc_version(package: Path) -> str:
    """Empty if it does not say, as some builds from git do not."""
    try:
        found = re.search(r"\d+\.\d+[.\d]*", (package / "version.py").read_text())
    except OSError:
        return ""
    return found[0] if found else ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def usable_bcc() -> Path:
    if not (package := find_bcc()):
        raise Obstacle("bcc is not installed", f"get bcc ({install_command()})")
    if (version := bcc_version(package)) and _numbers(version) < _numbers(OLDEST_BCC):
        raise Obstacle(f"bcc {version} is too old", f"get bcc {OLDEST_BCC} or later")
    return package


def python_for(package: Path) -> str:
    """The distribution's Python, for the distribution's bcc.

    Ours may bring libraries that LLVM cannot run on, as conda's does with libstdc++. But if it has
    file capabilities, only it can create the maps that bcc makes as it compiles.
    """
    if package.is_relative_to("/usr") and os.path.exists(_SYSTEM_PYTHON):
        return sys.executable if has_file_capabilities(sys.executable) else _SYSTEM_PYTHON
    return sys.executable
