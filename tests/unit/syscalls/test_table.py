"""What holds for every entry of the table."""

import json

import pytest

from ptrace_tui.errors import UsageError
from ptrace_tui.syscalls.abi import DATA, Abi, living, numbers
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.plan import COPY_MAX, SLOT_COUNT, Op, Vector
from ptrace_tui.syscalls.selection import parse_call_set, vdso_hint
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Choice, MemberSwitch, Switch
from ptrace_tui.syscalls.uapi import constants, layout
from tests.bench import coverage
from tests.support.running import ROOT

DESCRIBED = [Abi.X86_64, Abi.I386, Abi.AARCH64]


def entries(abi):
    return [lookup(abi, number) for number in numbers(abi).values()]


def known_structs():
    return json.loads((DATA / "layouts.json").read_text())["x86_64"]


def every_type():
    found = set()
    waiting = [kind for abi in Abi for call in entries(abi) for _, kind in call.sites(abi)]
    while waiting:
        kind = waiting.pop()
        if kind not in found:
            found.add(kind)
            waiting += kind.parts()
    return found


def entry(abi, name):
    return lookup(abi, numbers(abi)[name])


@pytest.mark.parametrize("abi", DESCRIBED)
def test_every_call_is_described(abi):
    """If this fails after `system-calls` was upgraded, the kernel has new calls to describe."""
    assert [name for name in living(abi) if not entry(abi, name).classes] == []


@pytest.mark.parametrize("abi", Abi)
def test_plans_fit_the_engines(abi):
    for call in entries(abi):
        plan = call.plan(abi, COPY_MAX)
        for variant in (plan, *plan.variants.values()):
            assert variant.arg_count <= 6, call.name
            assert len(variant.slots) <= SLOT_COUNT, call.name
            for slot in variant.slots:
                assert max(slot.limit, slot.unit) <= COPY_MAX, call.name
                assert slot.indirect < 256, call.name
                if slot.op in (Op.COUNTED, Op.SIZED, Op.BITS):
                    assert slot.length_arg < variant.arg_count, call.name


@pytest.mark.parametrize("abi", Abi)
def test_one_argument_chooses_a_plan_and_one_is_a_vector(abi):
    for call in entries(abi):
        sites = call.sites(abi)
        vectors = [c for site, kind in sites for c in kind.captures(site) if isinstance(c, Vector)]
        assert len(vectors) <= 1, call.name
        varying = [(s, kind) for s, kind in sites if isinstance(kind, Switch) and kind.varies(s)]
        for site, switch in varying:
            if (switch.on, switch.mask) != (varying[0][1].on, varying[0][1].mask):
                needed = {c for case in switch.cases.values() for c in case.captures(site)}
                assert needed <= set(switch.captures(site)), call.name


def test_every_case_is_a_known_constant():
    known = {name for abi in Abi for name in constants(abi)}
    keys = [key for kind in every_type() if isinstance(kind, Choice) for key in kind.cases]
    assert {name for key in keys if isinstance(key, str) for name in key.split()} <= known


def test_no_union_is_read_without_its_selector():
    """A struct with a union lists the members of its place, or has a switch for the first."""
    alike = {"ifc_ifcu.ifcu_buf", "aux_action", "mnt_ns_fd"}  # whichever way, or by an argument
    for struct in every_type():
        if isinstance(struct, Struct) and not struct.only and struct.name in known_structs():
            members = layout(Abi.X86_64, struct.name).members
            starts = [m.offset if m.kind == "bits" else 8 * m.offset for m in members]
            for start in {start for start in starts if starts.count(start) > 1}:
                first = members[starts.index(start)].name
                assert first in alike or isinstance(struct.members.get(first), MemberSwitch), first


def test_constants_and_layouts_are_those_of_each_abi():
    assert [constants(abi)["O_DIRECTORY"] for abi in DESCRIBED] == [0o200000, 0o200000, 0o40000]
    assert [layout(abi, "stat").size for abi in DESCRIBED] == [144, 64, 128]
    assert [layout(abi, "epoll_event").size for abi in DESCRIBED] == [12, 12, 16]


def test_a_wide_argument_takes_the_registers_of_its_abi():
    counts = [len(entry(abi, "pread64").args) for abi in (Abi.X86_64, Abi.I386, Abi.ARM)]
    assert counts == [4, 5, 6]
    assert entry(Abi.I386, "fanotify_mark").path_arg == 5


def test_classes_select_calls():
    chosen = parse_call_set(["%file,%net", "!open*"])
    assert all(name in chosen for name in ("stat64", "execve", "connect", "socketcall"))
    assert not any(name in chosen for name in ("openat", "read", "futex"))
    with pytest.raises(UsageError, match="did you mean %futex"):
        parse_call_set(["%futx"])


def test_asking_for_the_clock_gives_a_hint():
    assert vdso_hint(["read,gettimeofday"]).startswith("gettimeofday: the vDSO")
    assert vdso_hint(["read"]) == vdso_hint(["!read"]) == vdso_hint([]) == ""


def test_coverage_is_what_the_docs_say():
    ordinary = [entry(Abi.X86_64, name) for name in coverage.ORDINARY.split()]
    assert coverage.tally(ordinary)[1] == []
    for abi in DESCRIBED:
        decoded, missing = coverage.tally(entries(abi))
        assert decoded >= 9 * len(missing)
    assert coverage.report() in " ".join((ROOT / "docs" / "decoding.md").read_text().split())
