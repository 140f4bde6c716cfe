"""Laying out again the memory that a log shows. What it does not show whole raises ValueError."""

import re
import socket
import struct
from collections.abc import Callable

from ptrace_tui.logs.numbers import bit_set, noted, number, wait_status
from ptrace_tui.logs.syntax import NOTE, applied, inside, members, quoted
from ptrace_tui.syscalls import forms, memory, types
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.forms import Form
from ptrace_tui.syscalls.memory import Array, Sized, Struct
from ptrace_tui.syscalls.plan import AT_FDCWD
from ptrace_tui.syscalls.types import ArgumentSite, Descriptor, Scalar, Type
from ptrace_tui.syscalls.uapi import StructMember

Mention = tuple[int, int, str]  # an argument, a descriptor in it, and what -y says of that

_SET_MEMBER = re.compile(rf"\d+(?:{NOTE}(?:\(deleted\))?)?")
_MOST_ITEMS = 1024  # of an array; a longer one stays text
_PADDING = re.compile(r"_*(pad|unused|reserved|spare)")
_PLAIN = {"signed": types.Int, "unsigned": types.UInt, "pointer": types.Hex}


def little(value: int, size: int) -> bytes:
    return (value & (1 << 8 * size) - 1).to_bytes(size, "little")


def descriptor(text: str, site: ArgumentSite, mentions: list[Mention]) -> int:
    word, note = noted(text)
    fd = (number(word, site.abi) + (1 << 31) & 0xFFFFFFFF) - (1 << 31)
    if fd >= 0 or fd == AT_FDCWD:
        mentions.append((site.arg, fd, note))
    return fd


def _leading_string(text: str) -> bytes:
    """Under -X verbose a comment follows it."""
    return quoted(text.partition('" /* ')[0] + '"' if '" /* ' in text else text)[0]


def _network_order(text: str, size: int, abi: Abi) -> bytes:
    return _leading_string(text) if text.startswith('"') else little(number(text, abi), size)


def _internet_address(text: str, size: int) -> bytes:
    if text.startswith('"'):
        return _leading_string(text)
    written = next((each for each in applied(text)[1] if each.startswith('"')), "")
    try:
        family = socket.AF_INET if size == 4 else socket.AF_INET6
        return socket.inet_pton(family, quoted(written)[0].decode())
    except OSError:
        raise ValueError("no address") from None


def socket_address(text: str, abi: Abi) -> bytes:
    own = members(text)
    family = number(own.pop("sa_family"), abi)
    start = little(family, 2)
    if family == socket.AF_INET:
        port = _network_order(own["sin_port"], 2, abi)
        return start + port + _internet_address(own["sin_addr"], 4) + bytes(8)
    if family == socket.AF_INET6:
        address = own.get("sin6_addr") or next(v for k, v in own.items() if k.isdigit())
        flow = _network_order(own["sin6_flowinfo"], 4, abi)
        scope = little(number(own.get("sin6_scope_id", "0"), abi), 4)
        port = _network_order(own["sin6_port"], 2, abi)
        return start + port + flow + _internet_address(address, 16) + scope
    if family == socket.AF_UNIX and own:
        path = own.get("sun_path") or own.get("path") or next(iter(own.values()))
        return start + b"\0" * path.startswith("@") + quoted(path.removeprefix("@"))[0]
    if family == socket.AF_NETLINK:
        groups = number(own["nl_groups"], abi)
        return start + bytes(2) + little(number(own["nl_pid"], abi), 4) + little(groups, 4)
    if own and family != socket.AF_UNSPEC:
        raise ValueError("another family")
    return start


def signal_details(own: dict[str, str], abi: Abi) -> bytes:
    """The first three words of siginfo's union."""

    def get(name: str) -> int:
        return number(own.get(f"si_{name}", "0"), abi)

    long = abi.word
    if "si_addr" in own or "si_call_addr" in own or "si_band" in own:
        first = get("addr") | get("call_addr") | get("band")
        words = little(first, long) + little(get("fd") | _system_call(own, abi), 4)
    else:
        words = little(get("pid") | get("timerid"), 4) + little(get("uid") | get("overrun"), 4)
        words += little(get("status") if "si_status" in own else get("ptr"), long)
    return words.ljust(24, b"\0")


def _system_call(own: dict[str, str], abi: Abi) -> int:
    name = own.get("si_syscall", "0")
    return numbers(abi)[name[5:]] if name.startswith("__NR_") else number(name, abi)


def _siginfo(text: str, site: ArgumentSite, mentions: list[Mention]) -> bytes:
    own, abi = members(text), site.abi
    head = (number(own.get(f"si_{name}", "0"), abi) for name in ("signo", "errno", "code"))
    return struct.pack("<iii", *head).ljust(8 + abi.word, b"\0") + signal_details(own, abi)


def _descriptor_set(text: str, site: ArgumentSite, mentions: list[Mention]) -> bytes:
    under = site._replace(arg=site.positions["inp"])
    words = _SET_MEMBER.findall(text)[: _MOST_ITEMS + 1]
    fds = [descriptor(word, under, mentions) for word in words]
    if not text.startswith("[") or text.endswith("...]") or not 0 <= max(fds, default=0) < 1024:
        raise ValueError("no set")
    return little(sum({1 << fd for fd in fds}), max(fds, default=0) // 8 + 1)


def _whole_string(text: str) -> bytes:
    data, cut = quoted(text)
    if cut:
        raise ValueError("cut")
    return data


def _plain(text: str, site: ArgumentSite, mentions: list[Mention]) -> bytes:
    if text.startswith('"'):
        return _whole_string(text)
    return little(number(text.removeprefix("[").removesuffix("]"), site.abi), 4)


_FORMS: dict[Form, Callable[[str, ArgumentSite, list[Mention]], bytes]] = {
    forms.SocketAddress: lambda text, site, _: socket_address(text, site.abi),
    forms.SigSet: lambda text, site, _: little(bit_set(text, site.abi, of_signals=True), 8),
    forms.OldSigSet: lambda text, site, _: little(bit_set(text, site.abi, of_signals=True), 4),
    forms.BitList: lambda text, site, _: little(bit_set(text, site.abi), 128).rstrip(b"\0"),
    forms.Characters: lambda text, site, _: _whole_string(text),
    forms.Binary: lambda text, site, _: _whole_string(text),
    forms.Names: lambda text, site, _: _whole_string(text),
    forms.SigInfo: _siginfo,
    forms.FdSet: _descriptor_set,
    forms.Plain: _plain,
}


def _scalar(kind: Type, text: str, site: ArgumentSite, mentions: list[Mention]) -> int:
    if isinstance(kind, Descriptor):
        return descriptor(text, site, mentions)
    if kind is types.WaitStatus and text.startswith("{"):
        return wait_status(text, site.abi)
    if text.startswith("{u32="):  # epoll's data
        return number(members(text)["u64"], site.abi)
    return number(text, site.abi)


def _member(
    member: StructMember, kind: Type | None, text: str, site: ArgumentSite, mentions: list[Mention]
) -> bytes:
    kind = kind and types.plain_of(kind)
    if isinstance(kind, Form) or member.kind == "char":
        return laid_out(kind or forms.Characters, text, site, mentions)
    if member.length or member.kind == "bits" or isinstance(kind, memory.Pointer | memory.String):
        raise ValueError("not laid out")
    if member.kind not in _PLAIN:
        return laid_out(kind or Struct(member.kind), text, site, mentions)
    return little(_scalar(kind or _PLAIN[member.kind], text, site, mentions), member.size)


def struct_bytes(
    kind: Struct, text: str, site: ArgumentSite, mentions: list[Mention], *, whole: bool = True
) -> bytes:
    """Unless it has to be `whole`, members that are not shown are zero."""
    if whole and text.endswith("...}"):
        raise ValueError("abbreviated")
    own, layout = members(text), kind.layout_at(site)
    data = bytearray(layout.size)
    for place, member in enumerate(layout.members):
        name = member.short
        value = own.get(name) or own.get(str(place))
        if value is not None:
            piece = _member(member, kind.members.get(name), value, site, mentions)[: member.size]
            data[member.offset : member.offset + len(piece)] = piece
        elif whole and (name in kind.only or not kind.only) and not _PADDING.match(name):
            raise ValueError(f"no {name}")
    return bytes(data)


def laid_out(kind: Type, text: str, site: ArgumentSite, mentions: list[Mention]) -> bytes:
    """What a pointer leads to. The descriptors in it are added to `mentions`."""
    match kind:
        case Scalar():
            (item,) = inside(text, "[]")[0]
            return little(_scalar(kind, item, site, mentions), kind.size_at(site))
        case Struct():
            return struct_bytes(kind, text, site, mentions)
        case Sized():
            return laid_out(kind.content, text, site, mentions)
        case Array():
            listed, cut = inside(text, "[]")
            if cut or len(listed) > _MOST_ITEMS:
                raise ValueError("abbreviated")
            bare = isinstance(kind.item, Scalar)
            each = (f"[{item}]" if bare else item for item in listed)
            return b"".join(laid_out(kind.item, item, site, mentions) for item in each)
        case Form() if kind in _FORMS:
            return _FORMS[kind](text, site, mentions)
    raise ValueError("not laid out")
