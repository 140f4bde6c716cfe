"""Mounts, swap and quotas."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

MountFlags = Flags("MS_", but=r"ASYNC INVALIDATE SYNC VERBOSE MGC_\w+", bits=None)
_OLD_MAGIC = 0xC0ED0000
MountOptions = Switch(
    "flags",
    {
        _OLD_MAGIC: long(
            Flags("MS_", but=MountFlags.but, fields={0xFFFF0000: Enum("MS_", "MGC_VAL")})
        )
    },
    MountFlags,
    mask=0xFFFF0000,
)
MountAttributes = Flags("MOUNT_ATTR_", but=r"_ATIME RELATIME SIZE_\w+")
Change = In(
    Sized(
        Struct(
            "mount_attr", attr_set=MountAttributes, attr_clr=MountAttributes, propagation=MountFlags
        ),
        size="usize",
    )
)
TreeFlags = Flags(
    "OPEN_TREE_ AT_", "CLONE CLOEXEC NAMESPACE SYMLINK_NOFOLLOW NO_AUTOMOUNT EMPTY_PATH RECURSIVE"
)
Parameter = Switch(
    "cmd",
    {
        "FSCONFIG_SET_STRING FSCONFIG_SET_PATH FSCONFIG_SET_PATH_EMPTY": Text,
        "FSCONFIG_SET_BINARY": In(Bytes(size="aux")),
    },
    Hex,
)
Auxiliary = Switch(
    "cmd", {"FSCONFIG_SET_FD": Fd, "FSCONFIG_SET_PATH FSCONFIG_SET_PATH_EMPTY": DirFd}, Int
)
_REQUEST_SIZE, _BY_FD = own_size(at=0, first=24), 1
Request = In(Sized(Struct("mnt_id_req", param=Hex), size=_REQUEST_SIZE))
RequestByFd = In(
    Sized(Struct("mnt_id_req", only="size mnt_fd param", param=Hex), size=_REQUEST_SIZE)
)
MountStatus = Struct(
    "statmount",
    only="size mask sb_dev_major sb_dev_minor sb_magic mnt_id mnt_parent_id mnt_attr",
    mask=Flags("STATMOUNT_", but="BY_FD"),
    sb_magic=Hex,
    mnt_attr=MountAttributes,
)

SYSCALLS = [
    Syscall(
        "mount",
        FILE,
        dev_name=Text,
        dir_name=Path,
        type=Text,
        flags=MountOptions,
        data=Text,
        traits=MOVES_NAMES,
    ),
    Syscall("umount", FILE, name=Path, traits=MOVES_NAMES),
    Syscall(
        "umount2",
        FILE,
        name=Path,
        flags=Flags("MNT_ UMOUNT_", "FORCE DETACH EXPIRE NOFOLLOW"),
        traits=MOVES_NAMES,
    ),
    Syscall("chroot", FILE, filename=Path),
    Syscall("pivot_root", FILE, new_root=Path, put_old=Path, traits=MOVES_NAMES),
    Syscall("open_tree", FILE | DESC, dfd=DirFd, filename=Path, flags=TreeFlags, returns=NewFd),
    Syscall(
        "open_tree_attr",
        FILE | DESC,
        dfd=DirFd,
        filename=Path,
        flags=TreeFlags,
        uattr=Change,
        usize=Size,
        returns=NewFd,
    ),
    Syscall(
        "move_mount",
        FILE | DESC,
        from_dfd=DirFd,
        from_pathname=Path,
        to_dfd=DirFd,
        to_pathname=Path,
        flags=Flags("MOVE_MOUNT_"),
        traits=MOVES_NAMES,
    ),
    Syscall(
        "mount_setattr",
        FILE | DESC,
        dfd=DirFd,
        path=Path,
        flags=Flags("AT_", "SYMLINK_NOFOLLOW NO_AUTOMOUNT EMPTY_PATH RECURSIVE"),
        uattr=Change,
        usize=Size,
    ),
    Syscall("fsopen", DESC, _fs_name=Text, flags=Flags("FSOPEN_"), returns=NewFd),
    Syscall("fspick", FILE | DESC, dfd=DirFd, path=Path, flags=Flags("FSPICK_"), returns=NewFd),
    Syscall(
        "fsconfig", DESC, fd=Fd, cmd=Enum("FSCONFIG_"), _key=Text, _value=Parameter, aux=Auxiliary
    ),
    Syscall(
        "fsmount",
        DESC,
        fs_fd=Fd,
        flags=Flags("FSMOUNT_"),
        attr_flags=MountAttributes,
        returns=NewFd,
    ),
    Syscall(
        "statmount",
        STAT,
        req=Switch("flags", {_BY_FD: RequestByFd}, Request, _BY_FD),
        buf=Out(Sized(MountStatus, size="bufsize")),
        bufsize=Size,
        flags=Flags("STATMOUNT_", "BY_FD"),
    ),
    Syscall(
        "listmount",
        STAT,
        req=Request,
        mnt_ids=Out(Array(U64, size=RESULT)),
        nr_mnt_ids=Size,
        flags=Flags("LISTMOUNT_"),
    ),
    Syscall(
        "swapon",
        FILE,
        specialfile=Path,
        swap_flags=Flags("SWAP_FLAG_", "PREFER DISCARD", fields={0x7FFF: UInt}),
    ),
    Syscall("swapoff", FILE, specialfile=Path),
    Syscall("quotactl", FILE, cmd=QuotaCommand, special=Path, id=Id, addr=Opaque),
    Syscall("quotactl_fd", DESC, fd=Fd, cmd=QuotaCommand, id=Id, addr=Opaque),
    Syscall("sysfs", SYSTEM, option=Int, arg1=Switch("option", {1: Text}, Offset), arg2=Opaque),
]
