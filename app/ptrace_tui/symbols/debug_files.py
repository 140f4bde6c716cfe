"""Where separate debug files may be. A place proves nothing: whoever opens one checks its id."""

import io
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from elftools.common.construct_utils import ULEB128

DEBUG_DIRECTORY = "/usr/lib/debug"
DEBUG_PATH_VARIABLE = "PTRACE_TUI_DEBUG_PATH"

Location = tuple[str, str]  # a root, such as /proc/PID/root or "" for ours, and a path within it


class SupplementLink(NamedTuple):
    """Names the supplement: the file into which dwz moved what several debug files shared."""

    path: str  # empty in the supplement itself
    id: str  # in hexadecimal

    @classmethod
    def from_altlink(cls, section: bytes) -> "SupplementLink":
        """From .gnu_debugaltlink, whose id is the supplement's build id."""
        path, _, build_id = section.partition(b"\0")
        return cls(os.fsdecode(path), build_id.hex())

    @classmethod
    def from_sup(cls, section: bytes) -> "SupplementLink":
        """From DWARF 5's .debug_sup, which has the same checksum in both files."""
        path, _, rest = section[3:].partition(b"\0")  # after a version and a flag
        checksum = io.BytesIO(rest)
        size = ULEB128("size").parse_stream(checksum)
        return cls(os.fsdecode(path), checksum.read(size).hex())


def debug_directories(roots: Sequence[str]) -> list[Location]:
    chosen = filter(None, os.environ.get(DEBUG_PATH_VARIABLE, "").split(":"))
    return [*(("", path) for path in chosen), *((root, DEBUG_DIRECTORY) for root in roots)]


def by_build_id(build_id: str, roots: Sequence[str]) -> Iterator[Location]:
    for root, directory in debug_directories(roots):
        yield root, f"{directory}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def by_debuglink(section: bytes, owner: str, roots: Sequence[str]) -> Iterator[Location]:
    """`owner` is the path of the file that has the .gnu_debuglink."""
    name = os.path.basename(os.fsdecode(section.partition(b"\0")[0]))
    home = os.path.dirname(os.path.abspath(owner))
    for root in roots:
        yield root, f"{home}/{name}"
        yield root, f"{home}/.debug/{name}"
    for root, directory in debug_directories(roots):
        yield root, f"{directory}{home}/{name}"
        yield root, f"{directory}/{name}"


def of_supplement(link: SupplementLink, owner: str, roots: Sequence[str]) -> Iterator[Location]:
    """`owner` is the real path of the file that has the link, from which a relative one starts."""
    home, name = os.path.dirname(owner), os.path.basename(link.path)
    for root in roots:
        yield root, os.path.join(home, link.path)
        yield root, os.path.join(home, name)
    yield from by_build_id(link.id, roots)
    # A debug package that was unpacked elsewhere still names the place of its installation.
    _, _, below = link.path.rpartition(".dwz/")
    for root, directory in debug_directories(roots):
        yield root, f"{directory}/.dwz/{below}"
        yield root, f"{directory}/{name}"
