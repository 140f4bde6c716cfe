"""Any bytes decode as any form or struct, and any number as any request."""

import json
import random
import socket
import struct

import pytest

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.ioctls import request_name
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.rows import decode  # noqa: F401  (the forms register their decoders)
from ptrace_tui.decode.structs import FORMS, read_as
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.header import Header
from ptrace_tui.format.payload import FILE_FIELD, Field
from ptrace_tui.format.records import Name
from ptrace_tui.syscalls import forms
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.families.bpf import OBJECT_INFOS
from ptrace_tui.syscalls.families.socket_options import GivenName
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.shown import settled
from ptrace_tui.syscalls.types import ArgumentSite
from ptrace_tui.syscalls.uapi import ioctl_requests
from tests.support.effort import steps_of

NAMES = {place: Name(place, text, 0, 0, False) for place, text in enumerate(OBJECT_INFOS)}
POSITIONS = {"inp": 0, "level": 1, "optname": 2}


def shown(form, abi, data, *, cut=False, whole=b"", name=0):
    fields = [
        Field(255, Part.WHOLE, 0, 0, whole),
        Field(0, Part.FILE, 0, 0, FILE_FIELD.pack(3, name)),
    ]
    context = Context(RawEvent(0, 0, result=name), [0] * 7, fields, NAMES, b"", Header())
    value = read_as(form, ArgumentSite(abi, 0, POSITIONS, 0, {}), data, context, cut=cut)
    assert value.text(True).isprintable()
    return json.dumps([value.json(), value.is_cut()])


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_a_form_takes_any_bytes(form):
    chance = random.Random(form.name)
    for size in [*range(20), *(chance.randrange(700) for _ in range(40))]:
        data = bytes(
            chance.choice([0, 0, 1, 2, 6, 10, 0x15, 0x20, 255, chance.randrange(256)])
            for _ in range(size)
        )
        abi, cut = chance.choice(list(Abi)), chance.random() < 0.3
        assert shown(form, abi, data, cut=cut, whole=data, name=chance.randrange(5))


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        (forms.CallInstructions, struct.pack("<HBBI", 0x15, 255, 0, 1)),
        (forms.CallInstructions, struct.pack("<HBBI", 0x05, 0, 0, 2**32 - 1)),
        (forms.Instructions, b"\xff" * 8),
        (forms.MountStrings, b"\xff\xff\0\0\0\0\0\0"),
        (forms.IcmpFilter, b"\x55" * 8),
    ],
)
def test_the_work_grows_no_faster_than_the_bytes(form, unit):
    def work(count):
        return steps_of(lambda: shown(form, Abi.X86_64, unit * count))

    work(100)
    assert work(4096) <= 9 * work(512)


@pytest.mark.parametrize("abi", Abi)
def test_every_request_of_the_headers_has_its_name(abi):
    requests = ioctl_requests(abi)
    assert len(requests) > 3000
    for key, number in requests.items():
        assert not request_name(abi, number, b"/dev/other").text().startswith("_IOC("), key
    chance = random.Random(int(abi))
    for _ in range(500):
        assert request_name(abi, chance.getrandbits(32), chance.randbytes(9)).text().isprintable()


@pytest.mark.parametrize(
    ("number", "file", "name"),
    [
        (0x5402, b"/dev/pts/0", "TCSETS"),
        (0x5402, b"/dev/sequencer", "SNDCTL_TMR_START"),
        (0x7004, b"/dev/rtc0", "RTC_UIE_OFF"),
        (0x80085617, b"/dev/video0", "VIDIOC_G_STD"),
        (0x80085617, b"/dev/v4l-subdev2", "VIDIOC_SUBDEV_G_STD"),
        (0x3B70, b"/dev/vfio/devices/vfio0", "VFIO_DEVICE_GET_PCI_HOT_RESET_INFO"),
        (0x40049409, b"/srv/file", "FICLONE"),
        (0x81004506, b"/dev/input/event3", "EVIOCGNAME(256)"),
        (0xC138FD00, b"/dev/mapper/control", "DM_VERSION"),
    ],
)
def test_the_file_settles_a_clash(number, file, name):
    assert request_name(Abi.X86_64, number, file).json() == name


@pytest.mark.parametrize(
    ("level", "names"),
    [
        (socket.SOL_TCP, "TCP_NODELAY TCP_MAXSEG TCP_CORK TCP_KEEPIDLE TCP_INFO TCP_CONGESTION"),
        (socket.SOL_IP, "IP_TOS IP_TTL IP_HDRINCL IP_RECVTOS IP_MULTICAST_IF IP_TRANSPARENT"),
        (socket.IPPROTO_IPV6, "IPV6_V6ONLY IPV6_MULTICAST_IF IPV6_TCLASS IPV6_UNICAST_HOPS"),
    ],
)
def test_no_name_of_another_header_passes_for_an_option(level, names):
    site = ArgumentSite(Abi.X86_64, 2, POSITIONS, 0, {})
    for name in names.split():
        number = getattr(socket, name)
        kind = settled(GivenName, site, [0, level, number])
        assert converter(kind, Abi.X86_64)(number).json() == name
