"""The status, modes, times and extended attributes of files."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

Stat = Out(
    Struct(
        "stat",
        brief="st_mode st_rdev st_size",
        st_dev=Device,
        st_mode=FileMode,
        st_rdev=Device,
        st_size=Offset,
        st_atime=Long,  # unsigned in some headers, though a time can lie before 1970
        st_mtime=Long,
        st_ctime=Long,
    )
)
StatxMask = Flags("STATX_", but=r"ATTR_\w+ _RESERVED")
Statx = Struct(
    "statx",
    brief="stx_mode stx_size stx_rdev_major stx_rdev_minor",
    stx_mask=StatxMask,
    stx_mode=FileMode,
    stx_size=UIndex,
    stx_attributes=Flags("STATX_ATTR_"),
    stx_attributes_mask=Flags("STATX_ATTR_"),
)
StatFlags = Flags("AT_", "SYMLINK_NOFOLLOW NO_AUTOMOUNT EMPTY_PATH STATX_(FORCE|DONT)_SYNC")
Statfs = Out(
    Struct(
        "statfs",
        brief="f_type f_bsize f_blocks f_bavail",
        f_type=FileSystem,
        f_flags=Flags("ST_"),
    )
)
NewTimes = In(Array(Struct("timespec", tv_nsec=Enum("UTIME_", "NOW OMIT")), size=2))
OldTimes = In(Array(Timeval, size=2))
XattrFlags = Flags("XATTR_", "CREATE REPLACE")
XattrArgs = In(Sized(Struct("xattr_args", value=Address, flags=XattrFlags), size="usize"))
FileAttr = Sized(Struct("file_attr", fa_xflags=Flags("FS_XFLAG_")), size="usize")
NewValue = In(Bytes(size="size"))
OldValue = Out(Bytes(size=RESULT_IF_ROOM))
NameList = Out(Sized(Names, size=RESULT_IF_ROOM))

SYSCALLS = [
    Syscall("stat", FILE | STAT, filename=ExaminedPath, statbuf=Stat),
    Syscall("lstat", FILE | STAT, filename=ExaminedPath, statbuf=Stat),
    Syscall("fstat", DESC | STAT, fd=Fd, statbuf=Stat),
    Syscall(
        "newfstatat",
        FILE | DESC | STAT,
        dfd=DirFd,
        filename=ExaminedPath,
        statbuf=Stat,
        flag=StatFlags,
    ),
    Syscall(
        "statx",
        FILE | DESC | STAT,
        dfd=DirFd,
        filename=ExaminedPath,
        flags=StatFlags,
        mask=StatxMask,
        buffer=Out(Statx),
    ),
    Syscall("statfs", FILE | STAT, pathname=Path, buf=Statfs),
    Syscall("fstatfs", DESC | STAT, fd=Fd, buf=Statfs),
    Syscall("ustat", STAT, dev=Device, ubuf=Out(Struct("ustat"))),
    Syscall("chmod", FILE, filename=Path, mode=Mode),
    Syscall("fchmod", DESC, fd=Fd, mode=Mode),
    Syscall("fchmodat", FILE | DESC, dfd=DirFd, filename=Path, mode=Mode),
    Syscall("fchmodat2", FILE | DESC, dfd=DirFd, filename=Path, mode=Mode, flags=AtFlags),
    Syscall("fchownat", FILE | DESC, dfd=DirFd, filename=Path, user=Id, group=Id, flag=AtFlags),
    Syscall("utime", FILE, filename=Path, times=In(Struct("utimbuf"))),
    Syscall("utimes", FILE, filename=Path, utimes=OldTimes),
    Syscall("futimesat", FILE | DESC, dfd=DirFd, filename=Path, utimes=OldTimes),
    Syscall("utimensat", FILE | DESC, dfd=DirFd, filename=Path, utimes=NewTimes, flags=AtFlags),
    Syscall(
        "setxattr", FILE, pathname=Path, name=Text, value=NewValue, size=Size, flags=XattrFlags
    ),
    Syscall(
        "lsetxattr", FILE, pathname=Path, name=Text, value=NewValue, size=Size, flags=XattrFlags
    ),
    Syscall("fsetxattr", DESC, fd=Fd, name=Text, value=NewValue, size=Size, flags=XattrFlags),
    Syscall("getxattr", FILE, pathname=Path, name=Text, value=OldValue, size=Size, tentative=True),
    Syscall("lgetxattr", FILE, pathname=Path, name=Text, value=OldValue, size=Size, tentative=True),
    Syscall("fgetxattr", DESC, fd=Fd, name=Text, value=OldValue, size=Size, tentative=True),
    Syscall("listxattr", FILE, pathname=Path, list=NameList, size=Size, tentative=True),
    Syscall("llistxattr", FILE, pathname=Path, list=NameList, size=Size, tentative=True),
    Syscall("flistxattr", DESC, fd=Fd, list=NameList, size=Size, tentative=True),
    Syscall("removexattr", FILE, pathname=Path, name=Text),
    Syscall("lremovexattr", FILE, pathname=Path, name=Text),
    Syscall("fremovexattr", DESC, fd=Fd, name=Text),
    Syscall(
        "setxattrat",
        FILE | DESC,
        dfd=DirFd,
        pathname=Path,
        at_flags=AtFlags,
        name=Text,
        uargs=XattrArgs,
        usize=Size,
    ),
    Syscall(
        "getxattrat",
        FILE | DESC,
        dfd=DirFd,
        pathname=Path,
        at_flags=AtFlags,
        name=Text,
        uargs=XattrArgs,
        usize=Size,
        tentative=True,
    ),
    Syscall(
        "listxattrat",
        FILE | DESC,
        dfd=DirFd,
        pathname=Path,
        at_flags=AtFlags,
        list=NameList,
        size=Size,
        tentative=True,
    ),
    Syscall("removexattrat", FILE | DESC, dfd=DirFd, pathname=Path, at_flags=AtFlags, name=Text),
    Syscall(
        "file_getattr",
        FILE | DESC,
        dfd=DirFd,
        filename=Path,
        ufattr=Out(FileAttr),
        usize=Size,
        at_flags=AtFlags,
    ),
    Syscall(
        "file_setattr",
        FILE | DESC,
        dfd=DirFd,
        filename=Path,
        ufattr=In(FileAttr),
        usize=Size,
        at_flags=AtFlags,
    ),
]
