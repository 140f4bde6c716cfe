"""The table's widths and signs are those that the running kernel declares."""

import re

import pytest

from ptrace_tui.collector.kernel_files import read_kernel_file
from ptrace_tui.symbols.btf import VMLINUX, Btf, BtfKind
from ptrace_tui.syscalls.abi import machine_abis, numbers
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Descriptor, Integer, Scalar, Wide
from ptrace_tui.syscalls.uapi import layout

pytestmark = pytest.mark.privileged

ABI = machine_abis()[0]
# The kernel's name for a call's definition, where that is not the call's own.
DEFINED_AS = {
    "stat": "newstat",
    "lstat": "newlstat",
    "fstat": "newfstat",
    "uname": "newuname",
    "sendfile": "sendfile64",
    "umount2": "umount",
}
# Declared as longs, of which the kernel then takes an int.
NARROWED = {
    "fcntl(arg)",
    "ioctl(arg)",
    "futex(utime)",
    "keyctl(arg2)",
    "keyctl(arg3)",
    "semctl(arg)",
}
# For packet sockets, the int holds 16 bits in network order.
NARROWED |= {"socket(protocol)", "socketpair(protocol)"}
# Declared unsigned, and used as signed: positions, pids and times.
RESIGNED = {
    f"p{verb}v{two}(pos_{half})" for verb in ("read", "write") for two in ("", "2") for half in "lh"
}
RESIGNED |= {"ucred.pid", "stat.st_atime", "stat.st_mtime", "stat.st_ctime"}


@pytest.fixture(scope="module")
def btf():
    return Btf(VMLINUX.read_bytes())


def shape_of(btf, number):
    """The bits in a number, and whether it is signed; None for any other type."""
    found = btf.underlying(number)
    if found.kind is BtfKind.INT:
        return 8 * found.size_or_type, bool(found.extra[0] >> 24 & 1)
    return (8 * found.size_or_type, None) if found.kind is BtfKind.ENUM else None


def declared_shape(btf, text):
    name = text.removeprefix("const ")
    if "*" in name:
        return 64, None
    if name.startswith("enum "):
        return 32, None
    if re.fullmatch(r"(unsigned ?)?(int|long|long long)?", name):
        return 64 if "long" in name else 32, "unsigned" not in name
    typedefs = btf.named(BtfKind.TYPEDEF).get(name)
    return (shape_of(btf, typedefs[0]) or (64, None)) if typedefs else None


@pytest.fixture(scope="module")
def arguments(btf):
    """For each argument of each call that this kernel has: its name, type and declared shape."""
    found = []
    for name, number in numbers(ABI).items():
        event = f"events/syscalls/sys_enter_{DEFINED_AS.get(name, name)}/format"
        text = (read_kernel_file("tracefs", event) or "").partition("__syscall_nr")[2]
        declared = re.findall(r"field:(?!__data_loc)(.*) \w+;", text)
        args = lookup(ABI, number).args
        for (arg, kind), type_name in zip(args.items(), declared, strict=False):
            found.append((f"{name}({arg})", kind, declared_shape(btf, type_name)))
    assert len([shape for _, _, shape in found if shape]) > 800
    return found


def numbers_in(kind):
    """The types of number that an argument can be, descriptors aside: those are always ints."""
    if hasattr(kind, "cases"):
        return [n for case in (*kind.cases.values(), kind.default) for n in numbers_in(case)]
    if isinstance(kind, Wide):
        return [kind.whole]
    return [kind] if isinstance(kind, Scalar) and not isinstance(kind, Descriptor) else []


def test_arguments_are_as_wide_as_declared(arguments):
    differing = {
        name
        for name, kind, shape in arguments
        for number in numbers_in(kind)
        if shape and (number.bits or 64) != shape[0]
    }
    assert differing - NARROWED == set()


def test_decimal_arguments_have_the_declared_sign(arguments):
    differing = {
        name
        for name, kind, shape in arguments
        if isinstance(kind, Integer) and kind.base == 10 and shape and shape[1] is not None
        if kind.signed != shape[1]
    }
    assert differing - RESIGNED == set()


def structs_in(kind):
    if isinstance(kind, Struct):
        yield kind
    for part in vars(kind).values():
        parts = part.values() if isinstance(part, dict) else [part]
        for each in parts:
            if hasattr(each, "captures"):
                yield from structs_in(each)


def test_members_have_the_declared_place_and_sign(btf):
    calls = [lookup(ABI, number) for number in numbers(ABI).values()]
    structs = {s for call in calls for kind in call.args.values() for s in structs_in(kind)}
    wrong, checked = set(), 0
    for struct in structs:
        ours = {member.name: member for member in layout(ABI, struct.name).members}
        for number in btf.named(BtfKind.STRUCT).get(struct.name, ())[:1]:
            for theirs in btf.members(btf.type(number)):
                member, shape = ours.get(theirs.name), shape_of(btf, theirs.type)
                if not member or not shape or member.kind == "bits":
                    continue
                name = f"{struct.name}.{member.name}"
                checked += 1
                if (8 * member.offset, 8 * member.size) != (theirs.bit_offset, shape[0]):
                    wrong.add(name)
                plain = Integer(signed=member.kind == "signed")
                for shown in numbers_in(struct.members.get(member.name, plain)):
                    if isinstance(shown, Integer) and shown.base == 10 and shown.signed != shape[1]:
                        wrong.add(name)
    assert checked > 300
    assert wrong - RESIGNED == set()
