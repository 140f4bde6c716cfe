"""Opening, creating, linking and removing files by name."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_CREATING = 0o100 | 0o20000000  # O_CREAT and O_TMPFILE's own bit
CreationMode = Switch("flags", {0: Unused}, Mode, mask=_CREATING)
AccessMode = Flags("", "[FRWX]_OK")
OpenHow = Struct("open_how", flags=OpenFlags, mode=Integer(base=8), resolve=Flags("RESOLVE_"))
NodeDevice = Switch("mode", {"S_IFCHR S_IFBLK": Device}, Unused, mask=0o170000)
LinkText = Out(Bytes(size=RESULT, path=True))
_HANDLE = Sized(Binary, size=held("handle_bytes"), limit=128)
FoundHandle = Out(Struct("file_handle", f_handle=Trailing(Out(_HANDLE))))
GivenHandle = In(Struct("file_handle", f_handle=Trailing(In(_HANDLE))))
_UNIQUE_ID = 1
MountId = Switch("flag", {_UNIQUE_ID: Out(U64)}, Out(Int), _UNIQUE_ID)
WatchEvents = Flags("IN_", but=r"CLOSE MOVE ALL_EVENTS CLOEXEC NONBLOCK CLASS\w+ \w+NET")
FanotifyFlags = Flags(
    "FAN_",
    r"CLOEXEC NONBLOCK UNLIMITED_\w+ ENABLE_AUDIT REPORT_\w+",
    but=r"REPORT_DFID_\w+",
    fields={0xC: Enum("FAN_", r"CLASS_\w+")},
)
FanotifyEvents = Flags(
    "FAN_",
    r"(PRE_)?ACCESS\w* MODIFY ATTRIB CLOSE_\w+ OPEN\w* MOVED?_\w+ CREATE DELETE\w* FS_ERROR RENAME "
    r"ONDIR EVENT_ON_CHILD Q_OVERFLOW MNT_\w+",
    bits=64,
)

SYSCALLS = [
    Syscall(
        "open", FILE | DESC, filename=OpenedPath, flags=OpenFlags, mode=CreationMode, returns=NewFd
    ),
    Syscall(
        "openat",
        FILE | DESC,
        dfd=DirFd,
        filename=OpenedPath,
        flags=OpenFlags,
        mode=CreationMode,
        returns=NewFd,
    ),
    Syscall(
        "openat2",
        FILE | DESC,
        dfd=DirFd,
        filename=OpenedPath,
        how=In(Sized(OpenHow, size="usize")),
        usize=Size,
        returns=NewFd,
    ),
    Syscall("creat", FILE | DESC, pathname=OpenedPath, mode=Mode, returns=NewFd),
    Syscall(
        "name_to_handle_at",
        FILE | DESC,
        dfd=DirFd,
        name=Path,
        handle=FoundHandle,
        mnt_id=MountId,
        flag=Flags("AT_", r"SYMLINK_FOLLOW EMPTY_PATH HANDLE_\w+"),
        tentative=True,
    ),
    Syscall(
        "open_by_handle_at",
        DESC,
        mountdirfd=DirFd,
        handle=GivenHandle,
        flags=OpenFlags,
        returns=NewFd,
    ),
    Syscall("access", FILE, filename=TestedPath, mode=AccessMode),
    Syscall("faccessat", FILE | DESC, dfd=DirFd, filename=TestedPath, mode=AccessMode),
    Syscall(
        "faccessat2",
        FILE | DESC,
        dfd=DirFd,
        filename=TestedPath,
        mode=AccessMode,
        flags=Flags("AT_", "EACCESS SYMLINK_NOFOLLOW EMPTY_PATH"),
    ),
    Syscall("getcwd", FILE, buf=LinkText, size=Size),
    Syscall("chdir", FILE, filename=Path),
    Syscall("fchdir", DESC, fd=Fd),
    Syscall("mkdir", FILE, pathname=Path, mode=Mode),
    Syscall("mkdirat", FILE | DESC, dfd=DirFd, pathname=Path, mode=Mode),
    Syscall("rmdir", FILE, pathname=Path),
    Syscall("getdents", DESC, fd=Fd, dirent=Out(Sized(OldDirents, size=RESULT)), count=UInt),
    Syscall("getdents64", DESC, fd=Fd, dirent=Out(Sized(Dirents, size=RESULT)), count=UInt),
    Syscall("mknod", FILE, filename=Path, mode=FileMode, dev=NodeDevice),
    Syscall("mknodat", FILE | DESC, dfd=DirFd, filename=Path, mode=FileMode, dev=NodeDevice),
    Syscall("link", FILE, oldname=Path, newname=Path),
    Syscall(
        "linkat",
        FILE | DESC,
        olddfd=DirFd,
        oldname=Path,
        newdfd=DirFd,
        newname=Path,
        flags=Flags("AT_", "SYMLINK_FOLLOW EMPTY_PATH"),
    ),
    Syscall("symlink", FILE, oldname=Text, newname=Path),
    Syscall("symlinkat", FILE | DESC, oldname=Text, newdfd=DirFd, newname=Path),
    Syscall("readlink", FILE, path=Path, buf=LinkText, bufsiz=Int, tentative=True),
    Syscall(
        "readlinkat",
        FILE | DESC,
        dfd=DirFd,
        pathname=Path,
        buf=LinkText,
        bufsiz=Int,
        tentative=True,
    ),
    Syscall("unlink", FILE, pathname=Path),
    Syscall("unlinkat", FILE | DESC, dfd=DirFd, pathname=Path, flag=Flags("AT_", "REMOVEDIR")),
    Syscall("rename", FILE, oldname=Path, newname=Path, traits=MOVES_NAMES),
    Syscall(
        "renameat",
        FILE | DESC,
        olddfd=DirFd,
        oldname=Path,
        newdfd=DirFd,
        newname=Path,
        traits=MOVES_NAMES,
    ),
    Syscall(
        "renameat2",
        FILE | DESC,
        olddfd=DirFd,
        oldname=Path,
        newdfd=DirFd,
        newname=Path,
        flags=Flags("RENAME_"),
        traits=MOVES_NAMES,
    ),
    Syscall("truncate", FILE, path=Path, length=Offset),
    Syscall("umask", TASK, mask=Integer(base=8, keep_zero=True), returns=Mode),
    Syscall("inotify_init", DESC, returns=NewFd),
    Syscall("inotify_init1", DESC, flags=Flags("IN_", "CLOEXEC NONBLOCK"), returns=NewFd),
    Syscall("inotify_add_watch", FILE | DESC, fd=Fd, pathname=Path, mask=WatchEvents),
    Syscall("inotify_rm_watch", DESC, fd=Fd, wd=Index),
    Syscall("fanotify_init", DESC, flags=FanotifyFlags, event_f_flags=OpenFlags, returns=NewFd),
    Syscall(
        "fanotify_mark",
        FILE | DESC,
        fanotify_fd=Fd,
        flags=Flags("FAN_MARK_", r"\w+", but="INODE IGNORE_SURV"),
        mask=Wide(FanotifyEvents),
        dfd=DirFd,
        pathname=Path,
    ),
]
