"""Netlink's tables are sound, and any bytes decode, in time that grows with their length."""

import json
import random
import socket
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ptrace_tui.decode.netlink import messages
from ptrace_tui.decode.netlink.attributes import SITE, Reading
from ptrace_tui.decode.scalars import names_of
from ptrace_tui.decode.values import Attributes, Items
from ptrace_tui.format.header import Header
from ptrace_tui.syscalls.netlink import generic, routes, sockets
from ptrace_tui.syscalls.netlink.types import AttributeSet, Body, ByEarlier
from ptrace_tui.syscalls.types import Type
from ptrace_tui.syscalls.uapi import constants
from tests.support.effort import steps_of

FAMILIES = {name: 20 + place for place, name in enumerate([*generic.FAMILIES, "ethtool", "\x1b"])}
CONTEXT = SimpleNamespace(header=Header(kernel="7.0", netlink_families=FAMILIES), fields=[])
ROUTE_TYPES = [n for name, n in constants(SITE.abi).items() if name.startswith(("RTM_N", "RTM_G"))]
TYPES = {b"ROUTE": ROUTE_TYPES, b"SOCK_DIAG": [20, 21], b"GENERIC": [16, *FAMILIES.values(), 99]}
NEW_LINK, LINK_INFO, INFO_KIND, INFO_DATA = 16, 18, 1, 2


def every(kind):
    """Those that the tables lead to."""
    found = {}
    waiting = [routes.BODIES, sockets.REQUESTS, sockets.REPLIES, generic.FAMILIES, generic.ETHTOOL]
    waiting.append(generic.Acknowledgement)
    while waiting:
        one = waiting.pop()
        if isinstance(one, dict):
            waiting += one.values()
        elif isinstance(one, Type) and one not in found:
            found[one] = None
            waiting += vars(one).values()
    chosen = [one for one in found if isinstance(one, kind)]
    assert len(chosen) > 10
    return chosen


CHOICES = every(ByEarlier)
KINDS = sorted({name for each in CHOICES for key in each.cases for name in key.split()})


def attribute(kind, data):
    return struct.pack("<HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)


def message(kind, body, flags=0):
    return struct.pack("<IHHII", 16 + len(body), kind, flags, 0, 0) + body


def decoded(protocol, data, *, cut=False, context=CONTEXT):
    return Items([one for _, one in messages.messages(protocol, data, cut, context)], cut)


def shown_whole(value):
    assert value.text(True).isprintable()
    json.dumps([value.json(), value.is_cut()])


def attributes(chance, depth=0):
    """Well framed, so that the decoders go deep, and with anything in them."""
    pieces = []
    for _ in range(chance.randrange(6)):
        content = chance.randbytes(chance.choice([0, 1, 2, 4, 4, 8, 16, chance.randrange(300)]))
        if chance.random() < 0.2:
            content = chance.choice(KINDS).encode() + b"\0"
        elif depth < 4 and chance.random() < 0.3:
            content = attributes(chance, depth + 1)
        kind = chance.choice([chance.randrange(4), chance.randrange(70)])
        pieces.append(attribute(kind | chance.choice([0, 0, 0, 0x8000, 0x4000]), content[:9000]))
    return b"".join(pieces)


def damaged(chance, data):
    data = bytearray(data[: chance.choice([None, None, chance.randrange(len(data) + 1)])])
    for _ in range(chance.choice([0, 0, 3]) if data else 0):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def test_every_listed_attribute_exists():
    for table in every(AttributeSet):
        known = {name.short for name in names_of(table.names, SITE.abi).values()}
        assert set(" ".join(table.kinds).split()) <= known, table.names.prefix


def test_every_table_takes_any_attributes():
    chance = random.Random(1)
    for table in every(AttributeSet):
        for number in names_of(table.names, SITE.abi):
            for content in (attributes(chance), chance.randbytes(chance.randrange(400))):
                earlier = dict.fromkeys((each.on for each in CHOICES), chance.choice(KINDS))
                data = damaged(chance, attribute(number, content))
                shown_whole(Reading(CONTEXT, earlier).read(table, data, chance.random() < 0.3))


@pytest.mark.parametrize("protocol", TYPES)
def test_any_messages_decode(protocol):
    chance = random.Random(protocol)
    sizes = sorted({body.head.size_at(SITE) + 3 & -4 for body in every(Body)})
    for _ in range(1500):
        head = bytes([chance.choice([0, 1, 2, 7, 10, 16, 17])]) + chance.randbytes(99)
        body = head[: chance.choice(sizes)] + attributes(chance)
        data = message(chance.choice(TYPES[protocol]), body, chance.getrandbits(1))
        if chance.random() < 0.3:
            outcome = chance.randbytes(4) + data + attributes(chance)
            data = message(chance.choice([2, 3]), outcome, chance.getrandbits(10))
        shown_whole(decoded(protocol, damaged(chance, data * 2), cut=chance.random() < 0.3))


def nested(size, wrap):
    data = b""
    while len(data) < size:
        data = wrap(data)
    return data


HOSTILE = {
    "nests": lambda size: nested(size, lambda data: attribute(0x8000 | 999, data)),
    "repeats": lambda size: attribute(4, b"") * (size // 4),
    "peers": lambda size: nested(
        size,
        lambda data: attribute(
            LINK_INFO,
            attribute(INFO_KIND, b"veth") + attribute(INFO_DATA, attribute(1, bytes(16) + data)),
        ),
    ),
}


@pytest.mark.parametrize("shape", [*HOSTILE, "errors"])
def test_the_work_grows_no_faster_than_the_bytes(shape):
    def work(size):
        if shape == "errors":
            data = nested(size, lambda inner: message(2, bytes(4) + inner))
        else:
            data = message(NEW_LINK, bytes(16) + HOSTILE[shape](size))
        return steps_of(lambda: shown_whole(decoded(b"ROUTE", data)))

    work(100)  # the tables are made
    assert work(32000) <= 9 * work(4000) < 9 * 100 * 4000


def link(*given):
    return message(NEW_LINK, bytes(16) + b"".join(given))


def test_every_cut_shows_a_start_of_the_whole_and_is_marked():
    info = attribute(INFO_KIND, b"vlan\0") + attribute(INFO_DATA, attribute(1, b"\7\1"))
    data = link(attribute(3, b"near\0"), attribute(4, b"\0\1\0\0"), attribute(LINK_INFO, info))

    def leaves(value):
        if isinstance(value, Attributes):
            return [leaf for _, member in value.members for leaf in leaves(member)]
        return [] if value.is_cut() else [value.json()]

    for size in range(33, len(data) - 2):
        (only,) = decoded(b"ROUTE", data[:size], cut=True).items
        found = leaves(dict(dict(only.members)["data"].children())["attrs"])
        assert found == ["near", 256, "vlan", 263][: len(found)], size
        assert only.is_cut()
        assert "malformed" not in only.text()


def test_counters_have_the_order_of_the_kernel_that_recorded_them():
    counters = attribute(3, struct.pack("<6Q", 6, 0, 0, 0, 0, 9))
    data = link(attribute(26, attribute(socket.AF_INET6, counters)))

    def text(kernel):
        context = SimpleNamespace(header=Header(kernel=kernel))
        return decoded(b"ROUTE", data, context=context).text()

    assert "IPSTATS_MIB_ECT1PKTS: 9" in text("6.15.0-1")
    assert "IPSTATS_MIB_OUTREQUESTS: 9" in text("6.8.0")
    assert "{0: 6, 5: 9}" in text("")


def test_the_tables_are_not_loaded_for_ordinary_calls():
    script = (
        "import sys, ptrace_tui.cli.main, ptrace_tui.decode.rows, ptrace_tui.report.strace.calls\n"
        "sys.exit(any('netlink.' in name for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
