"""Finding static probes in real files. Nothing is traced."""

import os
import re
import shutil
import struct
import subprocess
import sys

import pytest

from ptrace_tui.cli.options.manual import completion_script
from ptrace_tui.errors import UsageError
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from ptrace_tui.probes.static.notes import read_notes
from ptrace_tui.symbols.elf import open_elf
from tests.support.probing import WORKLOADS
from tests.support.running import run
from tests.unit.cli.test_manual import OFFERS, output

ADDRESSES = struct.Struct("<QQQ")


@pytest.fixture(scope="module")
def program(build):
    return build("marked")


def resolve(text, **scope):
    return Resolver().resolve(text, Owners(**scope))


def places(program):
    return [(site.position, site.semaphore) for site in resolve(f"usdt:{program}:*:*")]


def with_notes_changed(program, directory, change):
    """`change` takes and gives the addresses of a site, of .stapsdt.base and of a semaphore."""
    data = program.read_bytes()
    with open_elf(str(program)) as file:
        for note in read_notes(file):
            old = note.address, note.base, note.semaphore
            data = data.replace(ADDRESSES.pack(*old), ADDRESSES.pack(*change(*old)))
    (directory / "changed").write_bytes(data)
    return directory / "changed"


def test_the_sites_are_those_that_readelf_lists(program):
    listing = subprocess.check_output(["readelf", "-n", program], text=True)
    listed = re.findall(r"Provider: (\S+)\s+Name: (\S+)\s+Location: (\w+)", listing)
    sites = resolve(f"usdt:{program}:*:*")
    assert len(sites) == 8
    assert {(site.name, site.file.address_of(site.position)) for site in sites} == {
        (f"{provider}:{name}", int(address, 16)) for provider, name, address in listed
    }


def test_notes_follow_a_file_that_was_moved_after_linking(program, tmp_path):
    moved = with_notes_changed(program, tmp_path, lambda *old: [at + 0x70000 for at in old])
    assert places(moved) == places(program)


def test_a_site_that_is_no_nop_is_refused(program, tmp_path):
    shifted = with_notes_changed(program, tmp_path, lambda site, *rest: (site - 4, *rest))
    with pytest.raises(UsageError, match=r"no nop to probe.*rebuild"):
        resolve(f"usdt:{shifted}:shop:forms")


def test_a_semaphore_outside_the_data_is_left_alone(program, tmp_path):
    in_code = with_notes_changed(program, tmp_path, lambda site, base, _: (site, base, site))
    (site,) = resolve(f"usdt:{in_code}:shop:sizes")
    assert not site.semaphore and "not among the file's writable data" in site.warnings[-1]


def test_a_semaphore_on_a_page_that_is_mapped_twice_waits_for_one_to_be_read_only(build, tmp_path):
    apart = build("marked", "-Wl,--section-start=.probes=0x100800")
    (site,) = resolve(f"usdt:{apart}:shop:first", pids=[os.getpid()])
    assert not site.semaphore and "would raise the wrong copy" in site.warnings[0]

    # As lld has it: the earlier segment holds only relocated constants.
    (constants,), whole = site.file.segments_of("PT_GNU_RELRO"), site.file.segments[-2]
    old, new = (struct.pack("<QQ", s.address, s.size) for s in (constants, whole))
    (tmp_path / "like-lld").write_bytes(apart.read_bytes().replace(old, new))
    spec = f"usdt:{tmp_path}/like-lld:shop:first"
    (starting,), (running,) = resolve(spec, command="true"), resolve(spec, pids=[os.getpid()])
    assert not starting.semaphore and "attach with -p" in starting.warnings[0]
    assert running.semaphore


def test_damaged_notes_stop_only_static_probes(program, tmp_path):
    data = program.read_bytes()
    size_at = data.index(b"stapsdt\0") - 8
    damaged = tmp_path / "damaged"
    damaged.write_bytes(data[:size_at] + b"\xff" * 4 + data[size_at + 4 :])
    with pytest.raises(UsageError, match=r"is damaged \(.*runs past its section\); rebuild"):
        resolve(f"usdt:{damaged}:shop:first")
    assert resolve(f"{damaged}:first")[0].name == "first"


def test_a_stripped_file_keeps_its_probes_but_not_its_variables(program, tmp_path):
    subprocess.run(["strip", program, "-o", tmp_path / "bare"], check=True)
    assert places(tmp_path / "bare") == places(program)
    (site,) = resolve(f"usdt:{tmp_path}/bare:shop:sizes arg6 arg7")
    assert [fetch.shape.style for fetch in site.values.fetches] == ["unsigned", "unread"]
    assert "the file has no symbol" in site.warnings[0]


def test_an_aarch64_file_resolves_on_any_machine(tmp_path):
    headers = "-idirafter", f"/usr/include/{os.uname().machine}-linux-gnu"
    command = ["aarch64-linux-gnu-gcc-12", "-O2", "-shared", "-nostdlib", *headers]
    subprocess.run([*command, WORKLOADS / "marked.c", "-o", tmp_path / "arm"], check=True)
    (site,) = resolve(f"usdt:{tmp_path}/arm:shop:forms")
    unread = [fetch.shape.name for fetch in site.values.fetches if fetch.shape.style == "unread"]
    assert site.semaphore and unread == ["arg7"]


def test_a_glob_gives_each_probe_the_arguments_that_it_has(program):
    sites = resolve(f"usdt:{program}:shop:order* arg1:x8 n=arg2")
    assert [(site.name, [f.shape[:3] for f in site.values.fetches]) for site in sites] == [
        ("shop:order__done", [("arg1", "hex", 8)]),
        *[("shop:order__start", [("arg1", "hex", 8), ("n", "signed", 32)])] * 2,
    ]


@pytest.mark.parametrize(
    ("rest", "advice"),
    [
        (":shop:order-start", r"nearest are\n  usdt:\S+:shop:order__start\n"),
        (":shp:sizes", r"no static probe shp:sizes.*\n  usdt:\S+:shop:sizes\n"),
        (":sizes", r"usdt:BINARY:PROVIDER:NAME.*\n  usdt:\S+:shop:sizes\n"),
        ("", "usdt:BINARY:PROVIDER:NAME"),
        ("d:shop:sizes", r"the nearest names: \S+/marked$"),
        (":shop:sizes%return", "has no %return"),
        (":shop:sizes+4", r"no \+OFFSET"),
        (":shop:sizes arg13", "it has arg1 to arg12"),
        (":shop:first arg1", "it has no arguments"),
        (":shop:sizes arg1->next", "names no members"),
        (":shop:sizes $retval", r"has no \$retval"),
    ],
)
def test_a_mistake_gets_advice(program, rest, advice):
    with pytest.raises(UsageError, match=advice):
        resolve(f"usdt:{program}{rest}")


def test_an_unknown_name_gets_the_nearest_and_a_plain_file_says_so(build):
    with pytest.raises(UsageError, match="the nearest names: libc"):
        resolve("usdt:libcc:a:b")
    with pytest.raises(UsageError, match="has no static probes"):
        resolve(f"usdt:{build('busy')}:a:b")


def test_a_library_without_probes_does_not_hide_its_program(build, program, tmp_path):
    shutil.copy(build("busy"), tmp_path / "libmarked.so")
    paths = {"PATH": str(program.parent), "LD_LIBRARY_PATH": str(tmp_path)}
    listed = run("--probe-list", "usdt:marked:first", env=paths)
    assert listed.stdout == "usdt:marked:shop:first\n"


def test_a_program_called_usdt_keeps_its_functions(program, tmp_path):
    shutil.copy(program, tmp_path / "usdt")
    assert resolve("usdt:by_post", command=str(tmp_path / "usdt"))[0].name == "by_post"


@pytest.mark.parametrize(
    ("glob", "count"), [("", 7), (":shop", 7), (":order*", 2), (":s*:*s", 4), (":shop:", 7)]
)
def test_a_list_has_what_a_probe_takes(program, glob, count):
    specs = Resolver().matching(f"usdt:{program}{glob}", Owners())
    assert len(specs) == count and all(map(resolve, specs))


def test_a_dry_run_shows_every_site(program):
    shown = run("--dry-run", "--probe", f"usdt:{program}:shop:order__start arg1:string arg2").stdout
    assert re.findall(r"shop:order__start at 0x\w+ in (\w+)", shown) == ["by_post", "by_phone"]
    assert shown.count("arguments: arg1:string arg2:s32") == shown.count("semaphore: ") == 2


def test_arguments_are_completed(program):
    typed = f"usdt:{program}:shop:sizes arg1"
    assert Resolver().complete(typed, Owners(), False) == ["arg1", "arg10", "arg11", "arg12"]


@pytest.mark.parametrize("shell", OFFERS)
def test_a_shell_completes_a_name(program, tmp_path, shell):
    (tmp_path / "script").write_text(completion_script(shell))
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)
    shutil.copy(program, tmp_path)
    line, script = "ptrace-tui --probe usdt:./marked:shop:si", OFFERS[shell]
    if shell == "bash":  # as readline calls it
        script = """source ./script; COMP_LINE=$1 COMP_POINT=${#1}
            _ptrace_tui ptrace-tui si :; echo "shop:${COMPREPLY[*]}" """
    path = f"PATH={os.path.dirname(sys.executable)}:{os.defpath}"
    assert "shop:sizes" in output("env", path, shell, "-c", script, shell, line, cwd=tmp_path)


def test_a_function_probe_loads_none_of_this(program):
    done = run("--dry-run", "--probe", f"{program}:by_post", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "probes.user" in done.stderr and "probes.static" not in done.stderr
