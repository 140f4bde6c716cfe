"""Users, groups and capabilities."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Header = Struct("__user_cap_header_struct", version=Enum("_LINUX_CAPABILITY_", r"VERSION_\d"))


def _with_ids(kind: Type, suffix: str = "", abis: tuple[Abi, ...] = ()) -> list[Syscall]:
    """The 32-bit ABIs have each of these twice: with 16-bit ids, and with `32` after its name."""

    def entry(name: str, classes: Class = CREDS, /, **args: Type) -> Syscall:
        return Syscall(
            name + suffix,
            classes,
            returns=Long,
            traits=Trait.NONE,
            waits=None,
            tentative=False,
            abis=abis,
            **args,
        )

    found = Out(kind)
    return [
        *map(entry, ("getuid", "geteuid", "getgid", "getegid")),
        entry("setuid", uid=kind),
        entry("setgid", gid=kind),
        entry("setfsuid", uid=kind),
        entry("setfsgid", gid=kind),
        entry("setreuid", ruid=kind, euid=kind),
        entry("setregid", rgid=kind, egid=kind),
        entry("setresuid", ruid=kind, euid=kind, suid=kind),
        entry("setresgid", rgid=kind, egid=kind, sgid=kind),
        entry("getresuid", ruidp=found, euidp=found, suidp=found),
        entry("getresgid", rgidp=found, egidp=found, sgidp=found),
        entry(
            "getgroups",
            gidsetsize=Index,
            grouplist=Out(Array(kind, size=Length(Op.FITTED, "gidsetsize"))),
        ),
        entry("setgroups", gidsetsize=Index, grouplist=In(Array(kind, size="gidsetsize"))),
        entry("chown", FILE, filename=Path, user=kind, group=kind),
        entry("lchown", FILE, filename=Path, user=kind, group=kind),
        entry("fchown", DESC, fd=Fd, user=kind, group=kind),
    ]


SYSCALLS = [
    *_with_ids(Id),
    *_with_ids(Id, suffix="32"),
    *_with_ids(Id16, abis=NARROW),
    Syscall("capget", CREDS, header=InOut(Header), dataptr=Out(Capabilities)),
    Syscall("capset", CREDS, header=In(Header), data=In(Capabilities)),
]
