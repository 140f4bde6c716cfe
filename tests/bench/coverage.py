"""How many pointer and flag arguments are decoded: `python -m tests.bench.coverage`."""

from collections.abc import Iterable

from ptrace_tui.syscalls.abi import Abi, living, numbers
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Descriptor, Integer, Opaque, Switch, Type, Unused, Wide

# What shells, editors, compilers, language runtimes and servers call, by x86-64's names.
ORDINARY = """
    accept accept4 access alarm arch_prctl bind brk capget capset chdir chmod chown chroot
    clock_getres clock_gettime clock_nanosleep clone clone3 close close_range connect
    copy_file_range creat dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait
    epoll_pwait2 epoll_wait eventfd2 execve execveat exit exit_group faccessat faccessat2 fadvise64
    fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync fgetxattr flistxattr flock fork
    fsetxattr fstat fstatfs fsync ftruncate futex getcwd getdents64 getegid geteuid getgid getgroups
    getitimer getpeername getpgid getpgrp getpid getppid getpriority getrandom getresgid getresuid
    getrlimit getrusage getsid getsockname getsockopt gettid gettimeofday getuid getxattr
    inotify_add_watch inotify_init1 inotify_rm_watch io_uring_enter io_uring_setup ioctl kill lchown
    lgetxattr link linkat listen listxattr llistxattr lseek lstat madvise membarrier memfd_create
    mkdir mkdirat mknodat mlock mmap mount mprotect mremap msync munmap nanosleep newfstatat open
    openat openat2 pause pidfd_open pidfd_send_signal pipe pipe2 poll ppoll prctl pread64 preadv
    prlimit64 pselect6 pwrite64 pwritev read readlink readlinkat readv recvfrom recvmmsg recvmsg
    rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigprocmask rt_sigreturn
    rt_sigsuspend rt_sigtimedwait sched_getaffinity sched_setaffinity sched_yield select sendfile
    sendmmsg sendmsg sendto set_robust_list set_tid_address setgid setgroups setitimer setpgid
    setpriority setresgid setresuid setrlimit setsid setsockopt setuid shutdown sigaltstack
    signalfd4 socket socketpair splice stat statfs statx symlink symlinkat sysinfo tgkill
    timer_create timer_settime timerfd_create timerfd_settime times truncate umask umount2 uname
    unlink unlinkat unshare utimensat vfork wait4 waitid write writev
"""


def is_decoded(kind: Type) -> bool | None:
    """None for what has nothing to decode: a number, a descriptor, an address as such."""
    if kind is Opaque:
        return False
    if isinstance(kind, Wide):
        return is_decoded(kind.whole)
    if isinstance(kind, Switch):
        verdicts = {is_decoded(case) for case in (*kind.cases.values(), kind.default)} - {None}
        return all(verdicts) if verdicts else None
    return None if kind is Unused or isinstance(kind, Integer | Descriptor) else True


def tally(calls: Iterable[Syscall]) -> tuple[int, list[str]]:
    """The count of decoded arguments, and the names of the others."""
    verdicts = {
        f"{call.name}({name})": is_decoded(kind)
        for call in calls
        for name, kind in call.args.items()
    }
    missing = sorted(name for name, verdict in verdicts.items() if verdict is False)
    return sum(map(bool, verdicts.values())), missing


def report() -> str:
    """The shares, then what is left."""
    groups = {
        abi.label: [lookup(abi, number) for number in living(abi).values()]
        for abi in (Abi.X86_64, Abi.I386, Abi.AARCH64)
    }
    ordinary = [lookup(Abi.X86_64, numbers(Abi.X86_64)[name]) for name in ORDINARY.split()]
    shares, left = [], set()
    for label, calls in {"ordinary": ordinary, **groups}.items():
        decoded, missing = tally(calls)
        shares.append(f"{decoded / (decoded + len(missing)):.1%} for {len(calls)} {label} calls")
        left.update(missing)
    return f"{', '.join(shares)}. The rest are {', '.join(f'`{name}`' for name in sorted(left))}."


if __name__ == "__main__":
    print(report())
