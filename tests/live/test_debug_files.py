"""Probes and stacks with debug information in each form that distributions ship."""

import json
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
from tests.support.probing import WORKLOADS, hits, probes, rows_of
from tests.support.running import run, wait_until

SOURCES = [WORKLOADS / name for name in ("parcels.c", "parcels_depot.c", "parcels.h")]
LINES = {
    text.partition("/* line: ")[2].removesuffix(" */"): (str(source), number)
    for source in SOURCES
    for number, text in enumerate(source.read_text().splitlines(), 1)
}
FRAMES = [
    (name, *LINES[name], name in ("scan", "sort_out"))
    for name in ("scan", "sort_out", "deliver", "main")
]
DELIVER = "deliver%return parcel->weight parcel->to->town parcel->to->floor speed note"
DELIVERED = (
    'deliver(parcel->weight: 1200, parcel->to->town: "Leiden", parcel->to->floor: 3, '
    'speed: EXPRESS, note: "fragile") = -3'
)
INSTALLED = "/usr/lib/debug/.dwz/x/parcels.debug"


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def by_build_id(file, directory):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", file))[1]
    return directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def move(file, place):
    place.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(file, place))


def share(program, link, *options):
    """Runs dwz over the program and a twin, and gives the supplement, which it knows as `link`."""
    twin, supplement = shutil.copy(program, f"{program}.twin"), Path(f"{program}.shared")
    tool("dwz", *options, "-m", supplement, "-M", link, program, twin)
    os.unlink(twin)
    assert re.search(r"DW_FORM_(GNU_ref_alt|ref_sup)", tool("readelf", "-waN", program))
    return supplement


def split(program, *strip):
    """Strips the program, and gives its debug file."""
    debug = Path(f"{program}.debug")
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", *(strip or ["--strip-all"]), program)
    return debug


def compress(method, *files):
    for file in files:
        tool("objcopy", f"--compress-debug-sections={method}", file)


# Each rearranges a program's debug information. `store` is named in PTRACE_TUI_DEBUG_PATH.


def zstd(program, store):
    compress("zstd", program)


def zdebug(program, store):
    compress("zlib-gnu", program)


def dwz_alone(program, store):
    tool("dwz", program)
    assert "DW_TAG_imported_unit" in tool("readelf", "-wi", program)


def dwz_absolute(program, store):
    move(share(program, store / "far" / "away"), store / "far" / "away")


def dwz_dwarf4(program, store):
    move(share(program, "common"), program.parent / "common")


def dwz_sup(program, store):
    move(share(program, "sub/common", "--dwarf-5"), program.parent / "sub" / "common")


def dwz_by_id(program, store):
    supplement = share(program, "/nowhere/common")
    move(supplement, by_build_id(supplement, store))


def dwz_lto(program, store):
    dwz_dwarf4(program, store)


def debian(program, store):
    """A package unpacked elsewhere than its link says."""
    supplement, debug = share(program, INSTALLED), split(program)
    compress("zlib", debug, supplement)
    move(debug, by_build_id(debug, store))
    move(supplement, store / ".dwz" / "x" / "parcels.debug")


def fedora(program, store):
    """The link is relative to the debug file's real place, to which the build id only leads."""
    supplement, debug = share(program, "../../../kept/common"), split(program)
    compress("zstd", debug, supplement)
    move(supplement, store / "kept" / "common")
    debug = move(debug, store / "usr" / "lib" / "shop" / "parcels.debug")
    link = by_build_id(debug, store)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(debug, link.parent))


def namesake(program, store):
    """The program keeps its symbols, and its .gnu_debuglink has its own name."""
    debug = move(split(program, "--strip-debug"), program.parent / ".debug" / program.name)
    tool("objcopy", f"--add-gnu-debuglink={debug}", program)


def no_id(program, store):
    debug = move(split(program), Path(f"{store}{program.parent}") / "linked.debug")
    compress("zlib-gnu", debug)
    tool("objcopy", f"--add-gnu-debuglink={debug}", program)


def thinned(program, store):
    """The program keeps a symbol table, but not its static functions."""
    debug = split(program, "--strip-debug", "--discard-all")
    move(debug, by_build_id(debug, store))


def type_units(program, store):
    assert "DW_UT_type" in tool("readelf", "-wi", program)


def missing(program, store):
    share(program, "lost.debug").unlink()


def mismatched(program, store):
    """Every byte of its supplement is right but for its id."""
    supplement = move(share(program, "lost.debug"), program.parent / "lost.debug")
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", tool("readelf", "-n", supplement))[1])
    supplement.write_bytes(supplement.read_bytes().replace(build_id, bytes(len(build_id))))


def missing_sup(program, store):
    """A file that only uses the supplement has the same checksum."""
    share(program, "lost.debug", "--dwarf-5").unlink()
    shutil.copy(program, program.parent / "lost.debug")


def mini(program, store):
    debug = split(program)
    tool("objcopy", "--strip-debug", debug)
    debug.write_bytes(lzma.compress(debug.read_bytes()))
    tool("objcopy", f"--add-section=.gnu_debugdata={debug}", program)
    debug.unlink()


WHOLE = [
    *(zstd, zdebug, dwz_alone, dwz_absolute, dwz_dwarf4, dwz_sup, dwz_by_id, dwz_lto),
    *(debian, fedora, namesake, no_id, thinned, type_units),
]
INCOMPLETE = [missing, mismatched, missing_sup]
FLAGS = {
    dwz_dwarf4: ["-gdwarf-4"],
    missing: ["-gdwarf-4"],
    dwz_lto: ["-flto"],
    no_id: ["-Wl,--build-id=none"],
    type_units: ["-fdebug-types-section"],
}


def compile_as(build, path, *flags):
    """A member's name sets it apart, so that it cannot live off another's debug files."""
    path.parent.mkdir(exist_ok=True)
    program = build("parcels", SOURCES[1], f"-Dlabel=label_{path.name}", *flags)
    return Path(shutil.copy(program, path))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def environment(store):
    return {"PTRACE_TUI_DEBUG_PATH": f"/nowhere:{store}"}


@pytest.fixture(scope="module")
def programs(build, store, tmp_path_factory):
    home, made = tmp_path_factory.mktemp("forms"), {}
    for form in (*WHOLE, *INCOMPLETE, mini):
        made[form] = compile_as(build, home / form.__name__ / form.__name__, *FLAGS.get(form, ()))
        form(made[form], store)
    return made


def in_turn(programs):
    return "sh", "-c", "; ".join(map(str, programs))


@pytest.fixture(scope="module")
def stacks(trace, programs, environment):
    return trace("-k", "-e", "*access*", *in_turn(programs.values()), env=environment)


def frames_of(rows, program, note="fragile"):
    (row,) = [
        row
        for row in rows
        if row.get("comm") == program.name and row.get("args", {}).get("filename") == note
    ]
    own = [frame for frame in row["stack"] if frame["module"] == str(program)]
    return [(f["symbol"], f["file"], f["line"], f["inlined"]) for f in own[:-1]]


@pytest.mark.privileged
@pytest.mark.parametrize("form", WHOLE)
def test_stacks_have_lines_and_inlined_calls(stacks, programs, form):
    assert frames_of(stacks.rows, programs[form]) == FRAMES
    assert f"{programs[form]} lack detail" not in stacks.stderr


@pytest.mark.privileged
def test_stacks_have_the_packed_symbols_of_a_stripped_file(stacks, programs):
    expected = [(name, None, None, False) for name in ("deliver", "main")]
    assert frames_of(stacks.rows, programs[mini]) == expected


@pytest.mark.privileged
@pytest.mark.parametrize("form", INCOMPLETE)
def test_without_the_supplement_stacks_keep_their_lines(stacks, programs, form):
    expected = [(None if inlined else name, *place, inlined) for name, *place, inlined in FRAMES]
    assert frames_of(stacks.rows, programs[form]) == expected
    note = f"{programs[form]} lack detail: its debug information needs the file lost.debug"
    assert stacks.stderr.count(note) == 1
    assert f" ? [inlined] ({SOURCES[2]}:" in run("-i", stacks.session).stdout


@pytest.mark.privileged
def test_a_blocked_calls_stack_tells_of_a_missing_supplement(programs, spawn, attach):
    target = spawn(programs[missing], stdin=subprocess.PIPE)
    wait_until(lambda: "pipe" in Path(f"/proc/{target.pid}/wchan").read_text(), "its read")
    tracer = attach("-k", "-p", target.pid)
    wait_until(lambda: "needs the file lost.debug" in run("-i", tracer.session).stderr, "the note")


@pytest.mark.parametrize("form", WHOLE)
def test_probes_know_parameters_members_and_lines(programs, environment, form, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    resolver, program = Resolver(), programs[form]
    (site,) = resolver.resolve(f"{program}:{DELIVER}", Owners())
    assert [(fetch.shape.style, fetch.shape.bits) for fetch in site.values.fetches] == [
        *(("signed", 64), ("string", 64), ("signed", 16), ("unsigned", 32), ("string", 64))
    ]
    assert site.values.fetches[3].shape.constants == ((0, "SURFACE"), (7, "EXPRESS"))
    assert str(SOURCES[1]) in site.place
    # The header's function is declared in a shared unit, which has its own table of files.
    (site,) = resolver.resolve(f"{program}:stamp:{LINES['stamp'][1]}", Owners())
    assert site.place.startswith("stamp+")
    assert [fetch.shape.name for fetch in site.values.fetches] == ["price"]
    assert resolver.matching(f"{program}:sta*", Owners()) == [f"{program}:stamp"]


@pytest.mark.privileged
def test_probes_read_their_values(trace, programs, environment):
    chosen = [programs[form] for form in (debian, fedora, dwz_sup, type_units)]
    places = probes(*(f"{program}:{DELIVER}" for program in chosen))
    traced = trace(*places, "--probe-everywhere", *in_turn(chosen), env=environment)
    assert [row["text"] for row in hits(traced.rows, "deliver")] == [DELIVERED] * 4, traced.stderr


@pytest.mark.parametrize("form", INCOMPLETE)
def test_probes_name_a_missing_supplement(programs, form):
    place = f"{programs[form]}:deliver"
    done = run("--dry-run", "--probe", f"{place} arg3:string", "--probe", f"{place} note")
    assert done.returncode == 2
    assert "arguments: arg3:string" in done.stdout
    assert done.stderr.count("needs the file lost.debug") == 2
    assert "use arg1 to arg6 in place of note" in done.stderr


def test_lines_without_types_make_no_function_void(build):
    done = run("--dry-run", "--probe", f"{build('parcels', SOURCES[1], '-g1')}:deliver%return")
    assert "result: x64" in done.stdout
    assert "its result's type is unknown" in done.stderr


@pytest.mark.privileged
def test_debug_files_in_another_mount_namespace(build, spawn, attach, tmp_path):
    """Its absolute links mean its own root, where we have no such files."""
    program, store = compile_as(build, tmp_path / "contained"), tmp_path / "store"
    supplement, debug = share(program, INSTALLED), split(program)
    move(supplement, store / ".dwz" / "x" / "parcels.debug")
    link = by_build_id(debug, store)
    link.parent.mkdir(parents=True)
    link.symlink_to("/usr/lib/debug/contained.debug")
    move(debug, store / "contained.debug")
    script = f"mount --bind {store} /usr/lib/debug && exec {program}"
    target = spawn("unshare", "-m", "sh", "-c", script, stdin=subprocess.PIPE, bufsize=0)
    wait_until(lambda: "pipe" in Path(f"/proc/{target.pid}/wchan").read_text(), "its read")
    tracer = attach("-k", "--probe", "contained:deliver note", "-p", target.pid)
    target.stdin.write(b"k")

    def has_stack():
        lines = run("-i", tracer.session, "--format", "json").stdout.splitlines()
        return any(row.get("stack") for row in hits(list(map(json.loads, lines)), "deliver"))

    wait_until(has_stack, "the probe's stack")
    target.stdin.close()
    rows = rows_of(tracer)
    assert [row["args"] for row in hits(rows, "deliver")] == [{"note": "again"}]
    assert frames_of(rows, program, "again")[:3] == FRAMES[:3]


@pytest.mark.privileged
def test_debians_own_debug_package(trace):
    """libbinutils-dbg has a supplement."""
    program = shutil.which("true")
    (library,) = re.findall(r"/\S*libbfd\S*", tool("ldd", shutil.which("size")))
    place = f"{library}:bfd_check_format%return abfd->filename format"
    traced = trace("-k", "-e", "openat", "--probe", place, "size", program)
    assert traced.status == 0, traced.stderr
    assert hits(traced.rows, "bfd_check_format")[-1]["text"] == (
        f'bfd_check_format(abfd->filename: "{program}", format: bfd_archive) = false'
    )
    (opening,) = [row for row in traced.calls() if row["args"]["filename"] == program]
    files = {frame["symbol"]: os.path.basename(frame["file"] or "") for frame in opening["stack"]}
    assert (files["_bfd_real_fopen"], files["bfd_fopen"]) == ("bfdio.c", "opncls.c")
