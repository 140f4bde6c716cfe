"""Clocks, timers and sleeping."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

TimerFlags = Flags("TIMER_", "ABSTIME")
TimeLeft = Out(Timespec, When.INTERRUPTED)
_ABSOLUTE = 1  # a sleep until a time writes no remainder
Setting = Struct("itimerspec")
Interval = Struct("itimerval")
Which = Enum("ITIMER_")
Zone = Struct("timezone")
Timex = Struct(
    "timex",
    brief="modes offset freq status",
    modes=Flags("ADJ_", but=r"OFFSET_\w+"),
    status=Flags("STA_", but="RONLY"),
)
Adjustment = Filled(In(Struct("timex", only="modes", modes=Timex.members["modes"])), Out(Timex))
ClockState = Enum("TIME_", "OK INS DEL OOP WAIT ERROR")

SYSCALLS = [
    Syscall("time", CLOCK, tloc=Out(Long)),
    Syscall("stime", CLOCK, tptr=In(Long)),
    Syscall("gettimeofday", CLOCK, tv=Out(Timeval), tz=Out(Zone)),
    Syscall("settimeofday", CLOCK, tv=In(Timeval), tz=In(Zone)),
    Syscall("clock_gettime", CLOCK, which_clock=Clock, tp=Out(Timespec)),
    Syscall("clock_settime", CLOCK, which_clock=Clock, tp=In(Timespec)),
    Syscall("clock_getres", CLOCK, which_clock=Clock, tp=Out(Timespec)),
    Syscall("adjtimex", CLOCK, txc_p=Adjustment, returns=ClockState),
    Syscall("clock_adjtime", CLOCK, which_clock=Clock, utx=Adjustment, returns=ClockState),
    Syscall("nanosleep", TIMER, rqtp=In(Timespec), rmtp=TimeLeft, waits=Awaited.TIME),
    Syscall(
        "clock_nanosleep",
        TIMER,
        which_clock=Clock,
        flags=TimerFlags,
        rqtp=In(Timespec),
        rmtp=Switch("flags", {_ABSOLUTE: Address}, TimeLeft, mask=_ABSOLUTE),
        waits=Awaited.TIME,
    ),
    Syscall("alarm", TIMER, seconds=UIndex),
    Syscall("getitimer", TIMER, which=Which, value=Out(Interval)),
    Syscall("setitimer", TIMER, which=Which, value=In(Interval), ovalue=Out(Interval)),
    Syscall(
        "timer_create",
        TIMER,
        which_clock=Clock,
        timer_event_spec=In(SigEvent),
        created_timer_id=Out(Index),
    ),
    Syscall(
        "timer_settime",
        TIMER,
        timer_id=Index,
        flags=TimerFlags,
        new_setting=In(Setting),
        old_setting=Out(Setting),
    ),
    Syscall("timer_gettime", TIMER, timer_id=Index, setting=Out(Setting)),
    Syscall("timer_getoverrun", TIMER, timer_id=Index),
    Syscall("timer_delete", TIMER, timer_id=Index),
    Syscall(
        "timerfd_create",
        TIMER | DESC,
        clockid=Clock,
        flags=Flags("TFD_", "CLOEXEC NONBLOCK"),
        returns=NewFd,
    ),
    Syscall(
        "timerfd_settime",
        TIMER | DESC,
        ufd=Fd,
        flags=Flags("TFD_TIMER_"),
        utmr=In(Setting),
        otmr=Out(Setting),
    ),
    Syscall("timerfd_gettime", TIMER | DESC, ufd=Fd, otmr=Out(Setting)),
]
