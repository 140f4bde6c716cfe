"""Pythons unlike the distribution's, imitated by a virtual environment that alters ours."""

import subprocess
import sys
import sysconfig

import pytest

from tests.support.running import ENVIRONMENT, PATIENCE, read_json

pytestmark = pytest.mark.privileged

# conda and uv build against a C library that predates these.
WITHOUT_NEWER_CALLS = """
import os, signal
for name in "memfd_create", "pidfd_open", "P_PIDFD", "copy_file_range", "MFD_CLOEXEC":
    vars(os).pop(name, None)
vars(signal).pop("pidfd_send_signal", None)
"""
LISTEN = "import socket; socket.create_server(('127.0.0.1', 0))"
WITHOUT_COMPILED_PROGRAMS = 'mount -t tmpfs -o mode=755 none /var/cache && exec "$@"'


def altered_python(directory, code):
    """One that runs `code` as it starts, even under -I, and has our packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    (packages,) = directory.glob("lib/python*/site-packages")
    ours = sysconfig.get_path("purelib")
    (packages / "alteration.py").write_text(code)
    (packages / "ours.pth").write_text(f"import alteration, site; site.addsitedir({ours!r})\n")
    return directory / "bin" / "python"


def traced_by(python, directory, *args, prefix=()):
    rows = directory / "rows.jsonl"
    command = [*prefix, python, "-m", "ptrace_tui", "--format", "json", "-o", rows, *args]
    done = subprocess.run(
        command, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return read_json(rows)


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_python_without_the_newer_calls_traces(engine, tmp_path):
    python = altered_python(tmp_path / "venv", WITHOUT_NEWER_CALLS)
    workload = sys.executable, "-ISc", LISTEN
    rows = traced_by(python, tmp_path, "--engine", engine, "-e", "listen", *workload)
    (call,) = (row for row in rows if row["type"] == "syscall")
    assert "127.0.0.1:" in call["file"]  # the ptrace engine learns it through a pidfd


def test_a_python_with_a_library_too_old_for_bcc_traces(tmp_path):
    """As conda's libstdc++ is for the distribution's LLVM. This libelf has nothing at all."""
    library = tmp_path / "libelf.so.1"
    compiler = ["gcc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{library.name}", "-o", library]
    subprocess.run(compiler, check=True)
    python = altered_python(tmp_path / "venv", f"import ctypes; ctypes.CDLL({str(library)!r})")
    prefix = "unshare", "--mount", "sh", "-c", WITHOUT_COMPILED_PROGRAMS, "sh"
    rows = traced_by(python, tmp_path, "--engine", "bpf", "-e", "write", "echo", prefix=prefix)
    assert [row["args"]["buf"] for row in rows if row["type"] == "syscall"] == ["\n"]
