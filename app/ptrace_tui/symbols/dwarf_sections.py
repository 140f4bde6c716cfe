"""Handing DWARF to pyelftools, whose own reader knows neither zstd nor where supplements are."""

import inspect
import io
from collections.abc import Callable
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from ptrace_tui.symbols.siblings import refuse_loops

_USED = {
    f".debug_{name}"
    for name in (
        *("info", "types", "abbrev", "aranges", "addr", "str", "str_offsets", "line", "line_str"),
        *("loc", "loclists", "ranges", "rnglists"),
    )
}


def make_dwarf(contents: Callable[[str], bytes], word_size: int, machine: str) -> DWARFInfo:
    """`contents` gives a section by its name: expanded, and empty if there is none."""
    refuse_loops()
    sections: dict[str, Any] = {}
    # It demands an argument for each section that it knows, and its releases add to those.
    for parameter in inspect.signature(DWARFInfo).parameters:
        if parameter.endswith("_sec"):
            name = "." + parameter.removesuffix("_sec")
            sections[parameter] = None
            if name in _USED and (data := contents(name)):
                stream = io.BytesIO(data)
                sections[parameter] = DebugSectionDescriptor(stream, name, None, len(data), 0)
    return DWARFInfo(DwarfConfig(True, machine, word_size), **sections)
