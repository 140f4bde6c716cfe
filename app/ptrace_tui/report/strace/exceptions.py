"""The calls that strace writes otherwise than argument by argument."""

from collections.abc import Callable
from dataclasses import replace

from ptrace_tui.decode.packed import signal
from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.values import Changed, Constant, Items, Text, Value
from ptrace_tui.report.strace import structs
from ptrace_tui.report.strace.arguments import SpelledCall
from ptrace_tui.report.strace.constants import hexadecimal
from ptrace_tui.syscalls.errnos import MAX_ERRNO


def _mmap(call: SpelledCall) -> None:
    *others, offset = call.args
    fd = call.args.pop("fd", None) or str(signed(call.raw.args[4]))
    call.args = {name: call.args[name] for name in others[:4]} | {
        "fd": fd,
        offset: call.args[offset],
    }
    if offset == "pgoff":
        call.args[offset] = hexadecimal(call.raw.args[5] << 12)


def _clone(call: SpelledCall) -> None:
    labels = {"parent_tidptr": "parent_tid", "tls": "tls", "child_tidptr": "child_tidptr"}
    given, call.inputs = call.args, 2
    call.args = {"stack": f"child_stack={given['newsp']}", "flags": f"flags={given['clone_flags']}"}
    call.args |= {name: f"{label}={given[name]}" for name, label in labels.items() if name in given}


def _clone3(call: SpelledCall) -> None:
    if "PARENT_SETTID" in call.values["uargs"].text(True) and call.raw.result > 0:
        call.args["uargs"] += f" => {{parent_tid=[{call.raw.result}]}}"
    call.inputs = 1


def _left(call: SpelledCall) -> list[str]:
    given = call.values.get("tsp") or call.values.get("tvp")
    after = dict(given.children()).get("out") if given and call.succeeded else None
    return [f"left {call.spell(after)}"] if after else []


def _poll(call: SpelledCall) -> None:
    polled = (dict(item.children()) for _, item in call.values["ufds"].children())
    ready = [own for own in polled if "revents" in own and own["revents"].json()]
    if call.succeeded and (ready or not call.raw.result):
        listed = call.spell.listed(
            call.spell.struct(own, "fd revents", fd=str(own["fd"].json())) for own in ready
        )
        call.remark = ", ".join([listed, *_left(call)]) if ready else "Timeout"


def _select(call: SpelledCall) -> None:
    ready = []
    for name, label in (("inp", "in"), ("outp", "out"), ("exp", "except")):
        value = call.values[name]
        if isinstance(value, Changed) and value.after and (numbers := value.after.json()):
            ready.append(f"{label} [{' '.join(map(str, numbers))}]")
    call.remark = ", ".join(ready + _left(call)) or (
        "Timeout" if call.succeeded and not call.raw.result else ""
    )


def _getrandom(call: SpelledCall) -> None:
    if isinstance(value := call.values["ubuf"], Text):
        call.args["ubuf"] = replace(call.spell, style=replace(call.spell.style, hex="all"))(value)


def _statx(call: SpelledCall) -> None:
    if "SYNC" not in (flags := call.values["flags"].text(True)):
        names = "AT_STATX_SYNC_AS_STAT" + f"|{flags}" * (flags != "0")
        call.args["flags"] = call.spell.constant(names)


def _rseq(call: SpelledCall) -> None:
    call.args["rseq_len"] = hexadecimal(call.raw.args[1])


def _restart(call: SpelledCall) -> None:
    name = call.values["resuming"].json() if call.values else "system call"
    call.args, call.inputs = {"": f"<... resuming interrupted {name} ...>"}, 1


def _time(call: SpelledCall) -> None:
    call.remark = structs.date(call.raw.result)[4:-3]


def _new_times(call: SpelledCall) -> None:
    def one(own: dict[str, Value]) -> str:
        if isinstance(own["tv_nsec"], Constant):
            return call.spell(own["tv_nsec"])
        return call.spell.struct(own) + structs.date(own["tv_sec"].json(), own["tv_nsec"].json())

    if times := [dict(item.children()) for _, item in call.values["utimes"].children()]:
        call.args["utimes"] = call.spell.listed(map(one, times))


def _sigreturn(call: SpelledCall) -> None:
    """What it restores may be another call's failure."""
    mask, known, *_ = call.raw.args
    if known:
        blocked = Items([signal(n) for n in range(1, 65) if mask >> n - 1 & 1])
        call.args, call.inputs = {"": f"{{mask={call.spell.signals(blocked)}}}"}, 1
    if call.succeeded and -MAX_ERRNO <= call.raw.result < 0:
        call.event = replace(call.event, errno=-call.raw.result)


def _epoll_ctl(call: SpelledCall) -> None:
    call.args.setdefault("event", hex(call.raw.args[3]) if call.raw.args[3] else "NULL")


def _prctl(call: SpelledCall) -> None:
    if isinstance(name := call.values.get("arg2"), Text):
        call.args["arg2"] = call.spell.string(name.data[:15], cut=len(name.data) > 15)


def _whole_position(call: SpelledCall) -> None:
    del call.args["pos_h"]
    if call.row.call.abi.word == 4:
        call.args["pos_l"] = str(call.raw.args[4] << 32 | call.raw.args[3])


ADJUSTED: dict[str, Callable[[SpelledCall], None]] = {
    **dict.fromkeys(("mmap", "mmap2"), _mmap),
    **dict.fromkeys(("poll", "ppoll", "ppoll_time64"), _poll),
    **dict.fromkeys(("select", "_newselect", "pselect6", "pselect6_time64"), _select),
    **dict.fromkeys(("preadv", "pwritev", "preadv2", "pwritev2"), _whole_position),
    **dict.fromkeys(("rt_sigreturn", "sigreturn"), _sigreturn),
    "clone": _clone,
    "clone3": _clone3,
    "epoll_ctl": _epoll_ctl,
    "getrandom": _getrandom,
    "prctl": _prctl,
    "restart_syscall": _restart,
    "rseq": _rseq,
    "statx": _statx,
    "time": _time,
    "utimensat": _new_times,
}
