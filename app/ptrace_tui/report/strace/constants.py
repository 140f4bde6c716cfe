"""Our constants in strace's spelling and order."""

import re
from functools import lru_cache

from ptrace_tui.logs.numbers import number
from ptrace_tui.syscalls.abi import Abi

# We list flags by their values. In strace's lines these stand before the others, or after.
_EARLY = (
    "R_OK W_OK SA_RESTORER SA_ONSTACK SA_RESTART SA_INTERRUPT SA_NODEFER SA_RESETHAND SA_SIGINFO"
)
_LATE = (
    "O_TMPFILE O_DIRECTORY FASYNC SOCK_NONBLOCK EFD_NONBLOCK TFD_NONBLOCK SFD_NONBLOCK "
    "MAP_GROWSDOWN MAP_DENYWRITE MAP_EXECUTABLE MAP_LOCKED MAP_STACK MAP_HUGETLB "
    "MAP_FIXED_NOREPLACE WSTOPPED WCONTINUED WNOWAIT __WCLONE __WALL __WNOTHREAD "
    "ECHOCTL ECHOPRT ECHOKE FLUSHO PENDIN EXTPROC"
)
_PLACES = {name: place - 100 for place, name in enumerate(_EARLY.split())}
_PLACES |= {name: place + 1 for place, name in enumerate(_LATE.split())}
_SPELLINGS = {
    "O_ASYNC": "FASYNC",
    "SCHED_NORMAL": "SCHED_OTHER",
    "WUNTRACED": "WSTOPPED",
    "SIGRT_0": "SIGRTMIN",
    "STATX_BASIC_STATS|STATX_BTIME": "STATX_ALL",
    "|FUTEX_PRIVATE_FLAG": "_PRIVATE",
}
_RESPELLED = re.compile("|".join(rf"{re.escape(ours)}\b" for ours in _SPELLINGS))
_DEVICE = re.compile(r"(\d+):(\d+)").fullmatch
_IN_OCTAL = "S_IF", "S_IS"


def hexadecimal(value: int) -> str:
    return hex(value) if value else "0"


def _names(ours: str) -> str:
    names = _RESPELLED.sub(lambda found: _SPELLINGS[found[0]], ours).split("|")
    if names[0].startswith("S_I") and names[-1].isdecimal():
        names[-1] = names[-1].zfill(3)
    return "|".join(sorted(names, key=lambda name: _PLACES.get(name, 99 * name[0].isdecimal())))


@lru_cache(4096)
def constant(ours: str, abi: Abi, style: str) -> str:
    """`style` is the value of -X."""
    if device := _DEVICE(ours):
        names = f"makedev({hexadecimal(int(device[1]))}, {hexadecimal(int(device[2]))})"
    else:
        names = ours if "(" in ours else _names(ours)
    if style == "abbrev":
        return names
    try:
        value = number(names, abi)
    except ValueError:
        return names
    if names.startswith(_IN_OCTAL):
        raw = f"0{value:o}"
    elif names.startswith("RLIM64"):
        raw = str(value % 2**64)
    else:
        decimal = value < 0 or re.fullmatch(r"SIG(?!_)[A-Z_0-9]+|E[A-Z0-9]+", names)
        raw = str(value) if decimal and not names.startswith("EPOLL") else hexadecimal(value)
    return raw if style == "raw" else f"{raw} /* {names} */"
