"""Decoding what statmount tells: a struct, and the strings after it."""

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.structs import number, read_as, reads
from ptrace_tui.decode.values import Composite, Items, Text, Value
from ptrace_tui.syscalls.families.mounts import MountOffsets, MountStatus
from ptrace_tui.syscalls.forms import MountStrings
from ptrace_tui.syscalls.types import ArgumentSite

# By the member with its offset: the bit that says it is there, and the member that counts a list.
_STRINGS = {
    "mnt_root": (0x8, ""),
    "mnt_point": (0x10, ""),
    "fs_type": (0x20, ""),
    "mnt_opts": (0x80, ""),
    "fs_subtype": (0x100, ""),
    "sb_source": (0x200, ""),
    "opt_array": (0x400, "opt_num"),
    "opt_sec_array": (0x800, "opt_sec_num"),
    "mnt_uidmap": (0x2000, "mnt_uidmap_num"),
    "mnt_gidmap": (0x4000, "mnt_gidmap_num"),
}


def _strings(data: bytes, count: int) -> list[Value]:
    """A last one that has no end was cut."""
    *whole, rest = data.split(b"\0", count)
    return [*map(Text, whole), *([Text(rest, cut=True)] if len(whole) < count else [])]


@reads(MountStrings)
def _status(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    size, mask = MountStatus.size_at(site), number(data[8:16])
    members = read_as(MountStatus, site, data, context).children()
    offsets = read_as(MountOffsets, site, data, context).json()
    for name, (bit, counter) in _STRINGS.items():
        if mask & bit and len(data) > size:
            found = _strings(data[size + offsets[name] :], offsets[counter] if counter else 1)
            members.append((name, Items(found) if counter else found[0]))
    return Composite(members, sparse=True, cut=cut)
