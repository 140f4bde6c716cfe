"""Becoming the user's command as a shell's child would: its file, ids and environment."""

import ctypes
import errno
import os
import pwd
import shutil
import sys

from ptrace_tui.control.request import find_user
from ptrace_tui.errors import CommandError, UsageError
from ptrace_tui.escape import printable
from ptrace_tui.system.linux import syscall

_CAPABILITY_VERSION_3 = 0x20080522


class _CapabilitySets(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in ("effective", "permitted", "inheritable")]


def find_command(name: str) -> str:
    """The file that a shell would run."""
    found = shutil.which(name) or (name if "/" in name else shutil.which(name, os.F_OK))
    if not found or not os.path.exists(found):
        advice = "check the path" if "/" in name else "check the name and PATH"
        raise CommandError(f"{printable(name)}: command not found; {advice}", 127)
    if os.path.isdir(found) or not os.access(found, os.X_OK):
        why = "is a directory" if os.path.isdir(found) else "is not executable; see chmod +x"
        raise CommandError(f"{printable(found)} {why}", 126)
    return found


def environment_for(path: str) -> dict[bytes, bytes]:
    """As we were given it: Python adds LC_CTYPE in the C locale."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    environment = {name: value for name, equals, value in entries if name and equals}
    if environment.get(b"_") == os.fsencode(sys.argv[0]):  # the shell's note of what it ran
        environment[b"_"] = os.fsencode(path)
    return environment


def change_environment(environment: dict[bytes, bytes], changes: list[str]) -> None:
    for change in changes:
        name, equals, value = os.fsencode(change).partition(b"=")
        if equals:
            environment[name] = value
        else:
            environment.pop(name, None)


def other_account(name: str | None) -> pwd.struct_passwd | None:
    """The user to become, if that is not who we are."""
    account = find_user(name) if name else None
    if not account or account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise UsageError(f"only root can run a command as {name}; use sudo")
    return account


def become(account: pwd.struct_passwd) -> dict[bytes, bytes]:
    """Takes the user's ids and groups for good, and returns the variables that a login sets."""
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    name, home, shell = map(os.fsencode, (account.pw_name, account.pw_dir, account.pw_shell))
    return {b"USER": name, b"LOGNAME": name, b"HOME": home, b"SHELL": shell}


def pass_on_no_capabilities() -> None:
    """Empties the inheritable set, and with it the kernel empties the ambient one."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    halves = (_CapabilitySets * 2)()
    syscall("capget", header, halves)
    if any(half.inheritable for half in halves):
        for half in halves:
            half.inheritable = 0
        syscall("capset", header, halves)


def execute(path: str, command: list[str], environment: dict[bytes, bytes]) -> None:
    try:
        os.execve(path, command, environment)
    except OSError as error:
        if error.errno != errno.ENOEXEC or _is_binary(path):
            raise
        os.execve("/bin/sh", ["sh", path, *command[1:]], environment)  # as a shell does


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" in file.read(256)
