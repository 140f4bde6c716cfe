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
MountAttributes = Flags("MOUNT_ATTR_", but=r"RELATIME SIZE_\w+")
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
Told = Flags("STATMOUNT_", r"\w+", "BY_FD")


def _request(param: Type, only: str = "") -> Type:
    mount = Richer(Enum("LSMT_", "ROOT", signed=False), U64)
    return In(Sized(Struct("mnt_id_req", only=only, mnt_id=mount, param=param), size=_REQUEST_SIZE))


def _if_told(name: str, bit: int, kind: Type) -> dict[str, Type]:
    return dict.fromkeys(name.split(), MemberSwitch("mask", {bit: kind}, Unused, bit))


_ASKED = Richer(Told, Hex)
# decode/mounts.py adds the strings.
MountStatus = Struct(
    "statmount",
    only="size mask sb_dev_major sb_dev_minor sb_magic sb_flags mnt_id mnt_parent_id mnt_id_old "
    "mnt_parent_id_old mnt_attr mnt_propagation mnt_peer_group mnt_master propagate_from mnt_ns_id "
    "supported_mask",
    brief="",
    mask=Told,
    sb_magic=Richer(FileSystem, Hex),
    mnt_attr=MountAttributes,
    **_if_told("sb_flags", 0x1, MountFlags),
    **_if_told("mnt_id_old mnt_parent_id_old mnt_peer_group mnt_master", 0x2, UInt),
    **_if_told("mnt_propagation", 0x2, MountFlags),
    **_if_told("propagate_from", 0x4, UInt),
    **_if_told("mnt_ns_id", 0x40, UInt),
    **_if_told("supported_mask", 0x1000, Told),
)
MountOffsets = Struct(
    "statmount",
    only="mnt_root mnt_point fs_type mnt_opts fs_subtype sb_source opt_array opt_num "
    "opt_sec_array opt_sec_num mnt_uidmap mnt_uidmap_num mnt_gidmap mnt_gidmap_num",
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
        req=Switch(
            "flags", {_BY_FD: _request(_ASKED, "size mnt_fd param")}, _request(_ASKED), _BY_FD
        ),
        buf=Out(Sized(MountStrings, size=own_size(at=0, first=4))),
        bufsize=Size,
        flags=Flags("STATMOUNT_", "BY_FD"),
    ),
    Syscall(
        "listmount",
        STAT,
        req=_request(Hex),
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
