"""The counters by which a program knows that a probe is on. The kernel raises and lowers them."""

import mmap

from ptrace_tui.probes.binaries import Owners
from ptrace_tui.symbols.elf import Elf, Segment

_SIZE = 2
_OFFSET_LIMIT = 2**32  # of a perf event
_UNSEEN = "so the hits that the program makes only when it is raised are not seen"
_RELINK = "link it with -z separate-loadable-segments"


def _maps(segment: Segment, offset: int) -> bool:
    """Whether its pages include this part of the file."""
    end = segment.offset + segment.size
    return segment.offset - segment.offset % mmap.PAGESIZE <= offset < end + -end % mmap.PAGESIZE


def _turns_read_only(file: Elf, segment: Segment) -> bool:
    constants = file.segments_of("PT_GNU_RELRO")
    return any(s.address == segment.address and s.size >= segment.size for s in constants)


def semaphore_offset(file: Elf, address: int, scope: Owners, warnings: list[str]) -> int:
    """Its place in the file; 0 if there is none that the kernel can raise. Adds to `warnings`."""
    if not address:
        return 0
    writable = [segment for segment in file.segments if segment.writable]
    own = next((s for s in writable if 0 <= address - s.address <= s.size - _SIZE), None)
    offset = own.offset + address - own.address if own else 0
    if not own or offset % _SIZE or offset >= _OFFSET_LIMIT:
        warnings.append(
            f"its semaphore is not among the file's writable data, {_UNSEEN}; define it in the "
            "section .probes"
        )
        return 0
    # The kernel raises it in the first writable mapping of its page. lld puts the end of the
    # relocated constants there, which stay writable until the file has been loaded.
    earlier = [other for other in writable if other.address < own.address and _maps(other, offset)]
    if not earlier:
        return offset
    if not all(_turns_read_only(file, other) for other in earlier):
        warnings.append(
            "its semaphore's page is mapped twice and the kernel would raise the wrong copy, "
            f"{_UNSEEN}; put the section .probes with the other data"
        )
        return 0
    if scope.command or not scope.pids:
        warnings.append(
            f"the kernel cannot raise its semaphore while this file is being loaded, {_UNSEEN}; "
            f"attach with -p once the program runs, or {_RELINK}"
        )
        return 0
    warnings.append(
        f"its semaphore is raised only where this file is already loaded; otherwise {_RELINK}"
    )
    return offset
