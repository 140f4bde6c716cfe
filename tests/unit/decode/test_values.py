"""What this machine cannot show live: other ABIs, and the parts of a value beyond its line."""

import struct

import pytest

from ptrace_tui.decode.rows import decode
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.payload import CUT, IMAGE, LATE, OUT, Field, pack_fields
from ptrace_tui.format.secrets import mask_payload, mask_variable
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import Part
from tests.support.builder import SessionBuilder


@pytest.fixture
def decoded(tmp_path):
    def decode_one(name, *args, directory=None, **columns):
        builder = SessionBuilder()
        builder.call(name, *args, file=builder.name(directory) if directory else 0, **columns)
        session = builder.open(tmp_path / "session")
        row = session.row(0)
        event = decode(session, row)
        session.close()
        return event, {name: value.json() for name, value in event.args}, row.file

    return decode_one


def test_flags_are_those_of_the_calls_abi(decoded):
    found = [decoded("openat", -100, 0, 0o40000, abi=abi)[1]["flags"] for abi in Abi]
    assert found == 2 * ["O_RDONLY|O_DIRECT"] + 2 * ["O_RDONLY|O_DIRECTORY"]


def test_aarch64_has_its_own_stat_and_order_for_clone(decoded):
    status = struct.pack("<QQIIIIQQq", 0x801, 7, 0o100644, 1, 1000, 100, 0, 0, 12).ljust(128, b"\0")
    fields = [Field(1, Part.STRUCT, OUT, 0, status)]
    event, args, _ = decoded("fstat", 3, 0x1000, abi=Abi.AARCH64, fields=fields)
    assert event.text() == "fstat(fd: 3, statbuf: {st_mode: IFREG|0644, st_size: 12, ...}) = 0"
    wanted = {"st_dev": "8:1", "st_ino": 7, "st_uid": 1000, "st_gid": 100}
    assert wanted.items() <= args["statbuf"].items()
    assert decoded("clone", 0x80000, 0, 0, 0xAA, 0xBB, abi=Abi.AARCH64)[1]["tls"] == 0xAA


def test_directory_entries_are_whole_in_json(decoded):
    entries = b"".join(struct.pack("<QqHB5s", n, n + 1, 24, 8, b"f%d" % n) for n in range(6))
    fields = [Field(1, Part.STRUCT, OUT | CUT, 0, entries[:-3])]
    event, args, _ = decoded("getdents64", 3, 0x1000, 4096, result=144, fields=fields)
    assert 'dirent: ["f0", "f1", "f2", "f3", ...]' in event.text()
    assert args["dirent"][4:] == [
        {"d_name": "f4", "d_type": "DT_REG", "d_ino": 4, "d_off": 5, "d_reclen": 24}
    ]
    assert event.args[1][1].is_cut()


def test_an_interpreters_argv_is_not_taken_for_the_callers(decoded):
    fields = [
        Field(1, Part.ARGV, 0, 0, b"script\0"),
        Field(1, Part.ARGV, LATE | IMAGE, 0, b"/bin/sh\0./script\0x\0"),
        Field(1, Part.END, LATE | IMAGE, 0, b""),
    ]
    event, _, _ = decoded("execve", 1, 2, 0, flags=EventFlag.SCRIPT, fields=fields)
    assert 'argv: ["script", ...]' in event.text()


@pytest.mark.parametrize(
    ("name", "args", "strings", "file"),
    [
        ("unlinkat", (4, 1), {1: b"./a//b/"}, b"/dir/a/b"),
        ("unlinkat", (4, 1), {1: b"/etc/../x"}, b"/etc/../x"),
        ("unlinkat", (4, 1), {}, b""),
        ("utimensat", (4, 0), {}, b"/dir"),
        ("symlinkat", (1, 4, 1), {0: b"target", 2: b"link"}, b"/dir/link"),
    ],
)
def test_file_is_the_path_joined_to_its_directory(decoded, name, args, strings, file):
    fields = [Field(arg, Part.STRING, 0, 0, text) for arg, text in strings.items()]
    assert decoded(name, *args, directory=b"/dir", fields=fields)[2] == file


def test_a_cut_path_names_no_file(decoded):
    fields = [Field(0, Part.STRING, CUT, 0, b"long")]
    assert decoded("chdir", 1, directory=b"/dir", fields=fields)[2] == b""


@pytest.mark.parametrize(
    "name", ["AWS_SECRET_ACCESS_KEY", "GH_TOKEN", "PGPASSWORD", "api_key", "MYSQL_PWD", "DB_PASS"]
)
def test_secret_names_are_masked(name):
    assert mask_variable(f"{name}=value".encode()) == f"{name}=<masked>".encode()


@pytest.mark.parametrize(
    "entry", [b"PWD=/a", b"PATH=/bin", b"KEYBOARD=us", b"URL=http://host:80/a@b", b"TOKEN="]
)
def test_other_variables_are_kept(entry):
    assert mask_variable(entry) == entry


def test_a_password_is_masked_across_stretches_and_when_cut():
    stretches = [b"A=https://me:hun", b"t@er@host/\0B=ftp://me:hunt"]
    masked = mask_payload(pack_fields(Field(2, Part.ENVIRONMENT, 0, 0, s) for s in stretches))
    assert masked.endswith(b"A=https://me:<masked>@host/\0B=ftp://me:<masked>")
