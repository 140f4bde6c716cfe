"""Signal numbers. x86 and Arm share one numbering."""

import signal

SI_USER, SI_KERNEL, SI_TIMER, SI_SIGIO, SI_TKILL = 0, 0x80, -2, -5, -6  # of si_code

_REALTIME = range(32, 65)
_NAMES = {int(member): member.name for member in signal.Signals if member < _REALTIME.start}
_NAMES |= {6: "SIGABRT", 17: "SIGCHLD", 29: "SIGIO"}  # these have two names


def signal_name(number: int) -> str:
    """Real-time signals count from the kernel's first, not from libc's."""
    if number in _REALTIME:
        return f"SIGRT_{number - _REALTIME.start}"
    return _NAMES.get(number) or f"SIG{number}"


SIGNAL_NUMBERS = {signal_name(number): number for number in range(1, _REALTIME.stop)}
SIGNAL_NUMBERS |= {"SIGRTMIN": _REALTIME.start, "SIGIOT": 6, "SIGCLD": 17, "SIGPOLL": 29}
