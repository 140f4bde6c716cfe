"""Naming the request of an ioctl, and showing an argument of which only its size is known."""

import re
from functools import cache, lru_cache

from ptrace_tui.decode.context import Context, Getter
from ptrace_tui.decode.scalars import REMEMBERED, names_of
from ptrace_tui.decode.values import Changed, Constant, Text, Value, word
from ptrace_tui.format.payload import CUT
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.families.ioctls import IOCTL_NAMES
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.types import ArgumentSite
from ptrace_tui.syscalls.uapi import ioctl_requests

_DIRECTIONS = ("_IOC_NONE", "_IOC_WRITE", "_IOC_READ", "_IOC_READ|_IOC_WRITE")
_SIZE = 0x3FFF << 16
_ANY_LENGTH = "len)"
# The requests that a kind of file takes, as `header:NAME`. A file whose name has a header's in
# it, such as /dev/kvm or /dev/ptp0, needs no entry.
_HEADERS = {
    rb"/dev/dri/": r"drm/\w*drm:",
    rb"/dev/accel/": r"drm/(drm|\w+_accel):",
    rb"/dev/input/event": "linux/input:",
    rb"/dev/input/js": "linux/joystick:",
    rb"/dev/v4l-subdev": "linux/v4l2-subdev:",
    rb"/dev/(video|radio|vbi|swradio)": "linux/(videodev2|uvcvideo):",
    rb"/dev/snd/": "sound/asound:",
    rb"/dev/(dsp|audio|mixer|midi|music|sequencer)": "linux/soundcard:",
    rb"/dev/(tty|pts/|ptmx|console)": "asm.*/ioctls:|linux/(kd|vt):",
    rb"/dev/bus/usb/": "linux/usbdevice_fs:",
    rb"/dev/sr\d": "linux/cdrom:",
    rb"/dev/s[dg]": "scsi/|linux/(fs|hdreg|pr):",
    rb"/dev/(vd|xvd|dm-|loop\d|nvme|mmcblk)": r"linux/(fs|blk\w+|hdreg|pr|nvme_ioctl|loop):",
    rb"/dev/vfio/devices/|anon_inode:\[vfio-device": "linux/vfio:VFIO_DEVICE_",
    rb"/dev/vfio/": "linux/vfio:(?!VFIO_DEVICE_)",
    rb"/dev/ublk": "linux/ublk_cmd:",
    rb"[A-Z]\w*:\[|socket:": "linux/(sockios|wireless):|asm-generic/sockios:",
    rb"/(?!dev/)": r"linux/(\w*fs(crypt|verity|map)?|ext4):",
}
# On these, the numbers of the usual requests stand for others.
_APART = re.compile(rb"/dev/(sequencer|music|fastrpc)").match


@cache
def _by_number(abi: Abi) -> dict[int, list[tuple[str, str]]]:
    """The header and the name of each."""
    found: dict[int, list[tuple[str, str]]] = {}
    for key, number in ioctl_requests(abi).items():
        header, name, *_ = key.split(":")
        found.setdefault(number, []).append((header, name))
    return found


def _candidates(abi: Abi, number: int) -> list[tuple[str, str]]:
    known, length = _by_number(abi), f"{(number & _SIZE) >> 16})"
    exact = [one for one in known.get(number, ()) if not one[1].endswith(_ANY_LENGTH)]
    sized = [one for one in known.get(number & ~_SIZE, ()) if one[1].endswith(_ANY_LENGTH)]
    return exact + [(header, name.replace(_ANY_LENGTH, length)) for header, name in sized]


def _takes(file: bytes, header: str, name: str) -> bool:
    for kind, headers in _HEADERS.items():
        if re.match(kind, file):
            return bool(re.match(headers, f"{header}:{name}"))
    return header.rpartition("/")[2].encode() in file


@lru_cache(REMEMBERED)
def request_name(abi: Abi, number: int, file: bytes) -> Value:
    """Where the file does not settle a clash, every name is given."""
    if (usual := names_of(IOCTL_NAMES, abi).get(number)) and not _APART(file):
        return usual
    candidates = _candidates(abi, number)
    fitting = [name for header, name in candidates if _takes(file, header, name)]
    if names := fitting or [name for _, name in candidates]:
        return word(" or ".join(dict.fromkeys(names)))
    parts = f"{number >> 8 & 0xFF:#x}, {number & 0xFF:#x}, {(number & _SIZE) >> 16}"
    text = f"_IOC({_DIRECTIONS[number >> 30]}, {parts})"
    return Constant(text, text.replace("_IOC_", ""))


def request(site: ArgumentSite) -> Getter:
    return lambda context: request_name(site.abi, context.args[site.arg] & 0xFFFFFFFF, context.file)


def requested(site: ArgumentSite, otherwise: Getter) -> Getter:
    def get(context: Context) -> Value | None:
        copies = (context.find(site.arg, Part.STRUCT, out) for out in (False, True))
        before, after = (
            Text(copy.data, bool(copy.flags & CUT)) if copy else None for copy in copies
        )
        if before and after:
            return Changed(before, after)
        return before or after or otherwise(context)

    return get
