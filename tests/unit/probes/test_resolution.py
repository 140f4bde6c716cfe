"""Where probes go in real files. Nothing is traced."""

import random
import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from ptrace_tui.errors import UsageError
from ptrace_tui.probes import binaries
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.kernel import Kernel
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.probes.returns import seccomp_kills
from ptrace_tui.probes.spec import ProbeError, parse_spec
from ptrace_tui.symbols.elf import open_elf
from ptrace_tui.symbols.kallsyms import KernelSymbol, kernel_symbols
from tests.support.probing import build_probed, build_throwing, line_marked
from tests.support.running import run


@pytest.fixture(scope="module")
def resolver():
    return Resolver()


@pytest.fixture(scope="module")
def resolve(resolver):
    return lambda text: resolver.resolve(text, Owners())


@pytest.fixture(scope="module")
def program(build):
    return build_probed(build)


@pytest.fixture(scope="module")
def throwing(tmp_path_factory):
    return build_throwing(tmp_path_factory.mktemp("throwing"))


def library(directory, source, *flags, compiler="gcc"):
    (directory / "library.c").write_text(source)
    command = [compiler, "-O2", "-g", "-shared", "-fPIC", "-nostdlib", "library.c", *flags]
    subprocess.run([*command, "-o", "library.so"], cwd=directory, check=True)
    return directory / "library.so"


def symbols_of(path):
    listing = subprocess.check_output(["nm", "--defined-only", path], text=True)
    return {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


def arguments_of(site):
    return [fetch.shape.name for fetch in site.values.fetches]


def test_a_shared_name_is_refused_with_a_way_to_pick_each(resolve, program):
    with pytest.raises(ProbeError, match=r"2 functions are named twin.*twin@\*") as refusal:
        resolve(f"{program}:twin")
    offered = re.findall(r"^  (\S+): ", str(refusal.value), re.MULTILINE)
    assert sorted(offered) == [f"{program}:twin@probed.c", f"{program}:twin@probed_twin.c"]
    first, second = (resolve(spec)[0] for spec in sorted(offered))
    assert (arguments_of(first), arguments_of(second)) == (["value"], ["other"])
    assert {s.position for s in resolve(f"{program}:twin@*")} == {first.position, second.position}
    assert resolve(f"{program}:twin@{second.position:#x}")[0].position == second.position
    with pytest.raises(ProbeError, match=r"no twin is at bed\.c"):
        resolve(f"{program}:twin@bed.c")


def test_without_debug_information_neighbours_tell_namesakes_apart(resolve, program, tmp_path):
    subprocess.run(["strip", "--strip-debug", program, "-o", tmp_path / "bare"], check=True)
    with pytest.raises(ProbeError, match=r"twin@0x\w+: .*between \w+ and twin_caller"):
        resolve(f"{tmp_path}/bare:twin")
    with pytest.raises(ProbeError, match="use arg1 to arg6"):
        resolve(f"{tmp_path}/bare:fail code")
    assert "$retval:s32" in resolve(f"{tmp_path}/bare:fail%return")[0].warnings[0]


def test_a_return_probe_takes_the_symbols_address_where_dwarf_is_late(tmp_path):
    source = "int twice(int value)\n{\n    return 2 * value;\n}\n"
    flag = "-fpatchable-function-entry=2"
    path = library(tmp_path, source, flag, compiler="aarch64-linux-gnu-gcc-12")
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        entry = elf.get_section_by_name(".symtab").get_symbol_by_name("twice")[0]["st_value"]
        dies = next(elf.get_dwarf_info().iter_CUs()).iter_DIEs()
        function = next(die for die in dies if die.tag == "DW_TAG_subprogram")
        assert function.attributes["DW_AT_low_pc"].value == entry + 8
    specs = [f"{path}:twice{place}%return" for place in ("", ":1", "@library.c")]
    done = run("--dry-run", *(word for spec in specs for word in ("--probe", spec)))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(f"twice at {entry:#x} ") == 3
    assert done.stdout.count("arguments: value:s32") == 3


@pytest.mark.parametrize(
    ("flag", "name", "owner"),
    [
        ("-mbranch-protection=standard", "caller", "caller"),
        ("-O2", "jumper", "callee"),
        ("-O2", "computed", None),
        ("-march=armv8.3-a -mbranch-protection=pac-ret", "caller", None),  # retaa
    ],
)
def test_returns_of_arm_code_are_seen_at_its_rets(resolve, tmp_path, flag, name, owner):
    source = """
        __attribute__((noipa)) static int callee(int n) { return n * 3; }
        int caller(int n) { return callee(n) + 1; }
        int jumper(int n) { return callee(n + 1); }
        int computed(int (*function)(void)) { return function(); }
    """
    path = library(tmp_path, source, *flag.split(), compiler="aarch64-linux-gnu-gcc-12")
    (site,) = resolve(f"{path}:{name}%return")
    assert [site.file.read(at, 4).hex() for at in site.exits] == ["c0035fd6"] * bool(owner)
    assert [site.file.symbols.at(at).name for at in site.exits] == [owner] * bool(owner)


def test_libc_is_found_without_the_loaders_cache(resolve, monkeypatch):
    (expected,) = resolve("libc:getpid")
    monkeypatch.setattr(binaries.procfs, "text_of", lambda pid, name: "")
    (found,) = Resolver().resolve("libc:getpid", Owners())
    assert binaries.identity(found.file) == binaries.identity(expected.file)


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("nap+4%return", "4 bytes into nap; use nap%return"),
        (f"sum_to:{line_marked('total')}%return", "bytes into sum_to"),
        ("sum_to%return total", "only parameters, saved at entry"),
        ("sum_to total", "no value yet"),
        ("sum_to:900", "no code at line 900; it has at: "),
        ("sum_to+9000", "bytes long"),
        ("fail+1", r"inside an instruction, which starts at \+0"),
        ("fail cod", "it has: code"),
        ("fail *code", "no pointer"),
        ("fill order->ownr", "did you mean owner"),
        ("fill order->where", "name a member"),
        ("fill order" + "->next" * 6, "at most 5 pointers"),
        ("greet weight", "floating-point"),
        ("sum_t", "did you mean sum_to"),
        ("obey%return", "never returns"),
    ],
)
def test_what_cannot_be_done_is_refused(resolve, build, program, place, reason):
    if "never" in reason:
        program = build_probed(build, "-O0", "-no-pie")
    with pytest.raises(ProbeError, match=reason):
        resolve(f"{program}:{place}")


def test_a_small_line_number_counts_from_the_function(resolve, program):
    absolute = resolve(f"{program}:sum_to:{line_marked('total')}")[0]
    assert resolve(f"{program}:sum_to:5")[0].position == absolute.position


def test_a_clone_is_found_with_a_warning(resolve, program):
    (site,) = resolve(f"{program}:scaled")
    assert "scaled.constprop" in site.place and "arguments" in site.warnings[0]


def test_a_cold_part_is_no_entry(resolve, throwing):
    symbols = symbols_of(throwing)
    name = "_ZN4shop4Cart3addEi"
    assert [site.position for site in resolve(f"{throwing}:{name}")] == [symbols[name]]
    assert f"{name}.cold" in symbols
    with pytest.raises(ProbeError, match="no entry"):
        resolve(f"{throwing}:{name}.cold")


def test_cpp_functions_go_by_their_written_names(resolve, throwing):
    assert arguments_of(resolve(f"{throwing}:shop::checkout")[0]) == ["cart", "count"]
    with pytest.raises(
        ProbeError, match=r"(?s)add\(int\).*add\(char const\*\)|char const.*\(int\)"
    ):
        resolve(f"{throwing}:shop::Cart::add")


def test_no_trampoline_goes_where_an_exception_could_meet_it(resolve, throwing, program):
    assert resolve(f"{throwing}:shop::checkout%return")[0].exits
    assert not resolve(f"{program}:relay%return")[0].exits
    with pytest.raises(ProbeError, match="an exception cannot pass it"):
        resolve(f"{throwing}:shop::forward%return")


def test_no_trampoline_goes_on_a_kernel_where_seccomp_kills_for_it(resolve, program, monkeypatch):
    risky = ["6.11.0-9-generic", "6.12.13", "6.13-rc1", "6.13.2"]
    safe = ["6.1.0-40-amd64", "6.10.14", "6.12.43+deb12-amd64", "6.13.3", "7.0"]
    assert [r for r in risky + safe if seccomp_kills(r, "x86_64")] == risky
    monkeypatch.setattr("ptrace_tui.probes.returns.seccomp_kills", lambda *_: True)
    assert resolve(f"{program}:fail%return")[0].exits
    with pytest.raises(ProbeError, match="seccomp"):
        resolve(f"{program}:relay%return")


def test_the_default_version_is_taken(resolve, tmp_path):
    (tmp_path / "versions").write_text("V1 { global: f; }; V2 { global: f; } V1;")
    source = """
        __attribute__((symver("f@V1"))) int old(int a) { return a + 1; }
        __attribute__((symver("f@@V2"))) int new(int b) { return b + 2; }
    """
    path = library(tmp_path, source, "-Wl,--version-script=versions")
    assert [site.position for site in resolve(f"{path}:f")] == [symbols_of(path)["new"]]


def test_an_ifunc_that_cannot_be_followed_is_refused(resolve, tmp_path):
    source = """
        static int quick(void) { return 1; }
        static void *pick(void) { return quick; }
        int f(void) __attribute__((ifunc("pick")));
    """
    with pytest.raises(ProbeError, match="IFUNC"):
        resolve(f"{library(tmp_path, source)}:f")


def test_an_instruction_that_the_kernel_mishandles_is_refused(resolve, tmp_path):
    source = '__attribute__((naked)) void f(void) { asm("vpbroadcastb %esi, %ymm16; ret"); }'
    with pytest.raises(ProbeError, match="cannot safely probe"):
        resolve(f"{library(tmp_path, source)}:f")


def test_code_that_runs_on_into_the_next_function_gets_the_kernels_return_probe(resolve, tmp_path):
    source = r"""asm(".type f, @function; f: inc %edi; .size f, .-f; mov %edi, %eax; ret");"""
    (site,) = resolve(f"{library(tmp_path, source)}:f%return")
    assert site.returns and not site.exits


def test_a_struct_passed_by_value_is_left_out_and_nothing_is_guessed_after_it(resolve, tmp_path):
    source = "struct s { int a, b; }; int f(int x, struct s p, int y) { return x + p.b * y; }"
    assert arguments_of(resolve(f"{library(tmp_path, source)}:f")[0]) == ["x", "y"]
    (tmp_path / "plain").mkdir()
    assert arguments_of(resolve(f"{library(tmp_path / 'plain', source, '-O0')}:f")[0]) == ["x"]


def test_a_function_of_a_huge_unit_has_its_own_parameters(resolve, tmp_path):
    source = "".join(f"int f{n}(int a{n}) {{ return a{n} + {n}; }}\n" for n in range(1500))
    path = library(tmp_path, source, "-O0")
    for number in (0, 11, 111, 1499):
        assert arguments_of(resolve(f"{path}:f{number}")[0]) == [f"a{number}"]


def test_a_library_is_found_as_the_command_would_find_it(resolver, build):
    narrow = Owners(command=str(build_probed(build, "-m32")))
    assert resolver.resolve("libc:getenv", narrow)[0].file.machine == "i386"
    assert resolver.resolve("libc:getenv", Owners(command="true"))[0].file.machine == "x86_64"


def test_what_is_no_program_gets_a_message(resolve, tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    cases = {"script": "not an ELF", "gone": "No such file", ".": "not a regular file"}
    for name, reason in cases.items():
        with pytest.raises(UsageError, match=reason):
            resolve(f"{tmp_path}/{name}:main")
    with pytest.raises(ProbeError, match="no program or library libnothing"):
        resolve("libnothing:main")


def test_damage_gives_a_message_or_a_probe(program, tmp_path):
    whole, chance = program.read_bytes(), random.Random(6)
    with program.open("rb") as stream:
        wanted = (".debug", ".symtab", ".strtab", ".eh_frame", ".text")
        sections = [s for s in ELFFile(stream).iter_sections() if s.name.startswith(wanted)]
        spans = [(s["sh_offset"], s["sh_size"]) for s in sections]
    spans += [(0, 800), (len(whole) - 2400, 2400)]  # the headers
    messages = set()
    for trial in range(80):
        data = bytearray(whole)
        start, size = spans[trial % len(spans)]
        for _ in range(1 + size // 100):
            data[start + chance.randrange(size)] = chance.randrange(256)
        path = tmp_path / f"damaged{trial}"
        path.write_bytes(data[: len(data) // 2] if trial == 0 else data)
        resolver = Resolver()
        for place in ("fill%return order->next->id", f"sum_to:{line_marked('total')} total"):
            try:
                assert resolver.resolve(f"{path}:{place}", Owners())
            except UsageError as error:
                messages.add(str(error))
    assert any("is damaged" in message for message in messages)


def test_completion_goes_from_functions_to_arguments_to_types(resolver, program):
    def complete(text):
        return resolver.complete(text, Owners(), kernel=False)

    assert complete(f"{program}:tw") == [f"{program}:twin", f"{program}:twin_caller"]
    assert complete(f"{program}:nap%") == [f"{program}:nap%return"]
    assert complete(f"{program}:fill%return ") == ["text", "count", "order", "$retval"]
    assert complete(f"{program}:fill count:st") == ["count:string"]
    assert complete("/no/such:f") == []


def test_probe_list_prints_what_probe_takes(throwing):
    listed = run("--probe-list", f"{throwing}:shop::*")
    names = ["shop::Cart::add", "shop::checkout", "shop::forward"]
    assert listed.stdout.split() == [f"{throwing}:{name}" for name in names]
    nothing = run("--probe-list", f"{throwing}:zzz*")
    assert (nothing.returncode, nothing.stdout) == (2, "")


BASE = 0xFFFFFFFF9A000000
SYMBOLS = [
    KernelSymbol(BASE, "_stext", ""),
    KernelSymbol(BASE + 0x100, "vfs_read", ""),
    KernelSymbol(BASE + 0x1F0, "__pfx_ntfs_file_write_iter", ""),
    KernelSymbol(BASE + 0x200, "ntfs_file_write_iter", ""),
    KernelSymbol(BASE + 0x300, "lookup.isra.0", ""),
    KernelSymbol(BASE + 0x400, "lookup.isra.0.cold", ""),
    KernelSymbol(BASE + 0x500, "_etext", ""),
    KernelSymbol(BASE + 0x9000, "ntfs_file_write_iter", "ntfs3"),
]


def in_kernel(text):
    return [site.position - BASE for site in Kernel(SYMBOLS).resolve(parse_spec(text))]


def test_kernel_namesakes_are_told_apart_by_module():
    with pytest.raises(ProbeError, match=r"(?s)@vmlinux.*between vfs_read and lookup.*@ntfs3"):
        in_kernel("ntfs_file_write_iter")
    assert in_kernel("ntfs_file_write_iter@ntfs3") == [0x9000]
    assert in_kernel("ntfs_file_write_iter@*") == [0x200, 0x9000]
    assert in_kernel("lookup") == [0x300]


def test_a_kernel_offset_finds_its_function():
    assert in_kernel("_stext+0x100%return") == [0x100]
    with pytest.raises(ProbeError, match="8 bytes into vfs_read"):
        in_kernel("_stext+0x108%return")
    with pytest.raises(ProbeError, match="in no function"):
        in_kernel("_stext+0x600")


def test_kernel_namesakes_go_by_file_where_there_is_a_vmlinux(program, monkeypatch):
    """The program stands in for the vmlinux, moved as by KASLR."""
    monkeypatch.setattr(Kernel, "_debug_file", open_elf(str(program)))
    moved = sorted(BASE + twin.address for twin in open_elf(str(program)).symbols.named("twin"))
    kernel = Kernel([KernelSymbol(address, "twin", "") for address in moved])
    assert [s.position for s in kernel.resolve(parse_spec("twin@probed_twin.c"))] == moved[1:]


def test_the_running_kernels_btf_types_a_probe():
    (site,) = Kernel(kernel_symbols()).resolve(parse_spec("vfs_read%return"))
    assert arguments_of(site) == ["file", "buf", "count", "pos"]
    assert site.values.result.style == "signed"
