"""The structs that strace writes otherwise than member by member."""

import re
import socket
import time
from collections.abc import Callable

from ptrace_tui.decode.scalars import signed
from ptrace_tui.decode.values import (
    Attributes,
    Composite,
    Constant,
    Labelled,
    Remark,
    Text,
    Value,
    richest,
)
from ptrace_tui.report.strace.constants import hexadecimal
from ptrace_tui.report.strace.values import STRUCTS, Members, Speller

# Members that strace leaves out unless the mask has their bit.
_STATX_EXTRAS = {
    "stx_btime": "BTIME",
    "stx_mnt_id": "MNT_ID",
    "stx_subvol": "SUBVOL",
    "stx_dio_mem_align": "DIOALIGN",
    "stx_dio_offset_align": "DIOALIGN",
    "stx_dio_read_offset_align": "DIO_READ_ALIGN",
    **{
        f"stx_atomic_write_{name}": "WRITE_ATOMIC"
        for name in ("unit_min", "unit_max", "unit_max_opt", "segments_max")
    },
}
_DELAYS = "NL", "CR", "TAB", "BS", "VT", "FF"
_Spelling = Callable[[Speller, Members], str]


def _begins_with(*names: str) -> Callable[[_Spelling], _Spelling]:
    def register(spell: _Spelling) -> _Spelling:
        STRUCTS.update(dict.fromkeys(names, spell))
        return spell

    return register


def date(seconds: int, nanoseconds: int = 0) -> str:
    """As a comment."""
    if not 0 < seconds < 1 << 40:
        return ""
    moment, fraction = time.localtime(seconds), f".{nanoseconds:09}" * bool(nanoseconds)
    return f" /* {time.strftime(f'%Y-%m-%dT%H:%M:%S{fraction}%z', moment)} */"


def _device(spell: Speller, value: Value) -> str:
    return spell(value) if value.json() else "makedev(0, 0)"


@_begins_with("st_dev")
def _stat(spell: Speller, own: Members) -> str:
    size = "st_rdev" if own["st_mode"].text(True).startswith(("S_IFCHR", "S_IFBLK")) else "st_size"
    spelled = {name: _device(spell, own[name]) for name in ("st_dev", "st_rdev")}
    if spell.abbreviates:
        return spell.brief(own, f"st_mode {size}", **spelled)
    order = f"st_dev st_ino st_mode st_nlink st_uid st_gid st_blksize st_blocks {size}"
    for name in ("st_atime", "st_mtime", "st_ctime"):
        spelled[name] = spell(own[name]) + date(own[name].json(), own[f"{name}_nsec"].json())
        order += f" {name} {name}_nsec"
    return spell.struct(own, order, **spelled)


@_begins_with("stx_mask")
def _statx(spell: Speller, own: Members) -> str:
    mask = own["stx_mask"].text(True)
    if not spell.abbreviates:
        times = {n: dict(own[n].children()) for n in own if n.endswith("time")}
        dated = {
            n: spell(own[n]) + date(t["tv_sec"].json(), t["tv_nsec"].json())
            for n, t in times.items()
        }
        unset = {n: None for n, bit in _STATX_EXTRAS.items() if n in own and bit not in mask}
        return spell.struct(own, "", **dated | unset)
    told = (("stx_mode", "STATX_MODE STATX_TYPE"), ("stx_size", "STATX_SIZE"))
    more = (name for name, bits in told if any(b in mask for b in (*bits.split(), "BASIC")))
    return spell.brief(own, f"stx_mask stx_attributes {' '.join(more)}")


@_begins_with("f_type")
def _statfs(spell: Speller, own: Members) -> str:
    words = ", ".join(hexadecimal(word & 0xFFFFFFFF) for word in own["val"].json())
    order = "f_type f_bsize f_blocks f_bfree f_bavail f_files f_ffree f_fsid f_namelen f_frsize"
    valid, flags = "ST_VALID", own["f_flags"].text(True).split("|")
    first = Constant("|".join(sorted(flags, key=lambda flag: flag != valid)), "")
    return spell.struct(own | {"f_flags": first}, f"{order} f_flags", f_fsid=f"{{val=[{words}]}}")


@_begins_with("sysname")
def _uname(spell: Speller, own: Members) -> str:
    whole = {name: spell.string(text.data) for name, text in own.items() if isinstance(text, Text)}
    if spell.abbreviates:
        return spell.brief(own, "sysname nodename", **whole)
    return spell.struct(own, **whole)


@_begins_with("ru_utime")
def _usage(spell: Speller, own: Members) -> str:
    return spell.brief(own, "ru_utime ru_stime") if spell.abbreviates else spell.struct(own)


@_begins_with("uptime")
def _statistics(spell: Speller, own: Members) -> str:
    return spell.struct(own, pad=None, f=None)


@_begins_with("rlim_cur")
def _limits(spell: Speller, own: Members) -> str:
    def limit(value: Value) -> str:
        if isinstance(value, Constant):
            return spell.constant("RLIM64_INFINITY")
        amount = value.json()
        factored = amount > 1024 and amount % 1024 == 0 and spell.style.constants != "raw"
        if factored and spell.style.constants == "verbose":
            return f"{amount} /* {amount // 1024}*1024 */"
        return f"{amount // 1024}*1024" if factored else str(amount)

    return spell.struct(own, **{name: limit(value) for name, value in own.items()})


@_begins_with("sa_handler")
def _action(spell: Speller, own: Members) -> str:
    restores = "SA_RESTORER" in own["sa_flags"].text(True)
    order = "sa_handler sa_mask sa_flags" + " sa_restorer" * restores
    return spell.struct(own, order, sa_mask=spell.signals(own["sa_mask"]))


@_begins_with("ss_sp")
def _signal_stack(spell: Speller, own: Members) -> str:
    return spell.struct(own, ss_sp=spell.address(own["ss_sp"]))


@_begins_with("sigmask")
def _mask_holder(spell: Speller, own: Members) -> str:
    mask = own["sigmask"]
    is_set = isinstance(mask.json(), list)
    return spell.struct(own, sigmask=spell.signals(mask) if is_set else spell.address(mask))


@_begins_with("exited", "killed", "stopped", "continued")
def _status(spell: Speller, own: Members) -> str:
    if "exited" in own:
        return f"{{WIFEXITED(s) && WEXITSTATUS(s) == {spell(own['exited'])}}}"
    if "killed" in own:
        core = " && WCOREDUMP(s)" * own["core_dumped"].json()
        return f"{{WIFSIGNALED(s) && WTERMSIG(s) == {spell(own['killed'])}{core}}}"
    if "stopped" in own:
        event = f"|{spell(own['event'])}<<16" if "event" in own else ""
        marked = " | 0x80" * ("syscall" in own)
        return f"{{WIFSTOPPED(s) && WSTOPSIG(s) == {spell(own['stopped'])}{marked}}}{event}"
    return "{WIFCONTINUED(s)}"


@_begins_with("si_signo")
def _siginfo(spell: Speller, own: Members) -> str:
    if not own["si_signo"].json():
        return "{}"
    spelled = {name: spell.address(own[name]) for name in own if name.endswith("addr")}
    if value := own.pop("si_value", None):
        low = signed(value.json())
        spelled |= {"si_int": str(low), "si_ptr": spell.address(value)} if value.json() else {}
    return spell.struct(own, " ".join(own | spelled), **spelled)


@_begins_with("family")
def _socket_address(spell: Speller, own: Members) -> str:
    family = own["family"].json()
    parts = [f"sa_family={spell(own['family'])}"]
    if family == "AF_INET":
        port, host = own["port"].json(), own["addr"].json()
        parts += [
            "sin_port=" + spell.ordered(port.to_bytes(2), f"htons({port})"),
            "sin_addr=" + spell.ordered(socket.inet_aton(host), f'inet_addr("{host}")'),
        ]
    elif family == "AF_INET6":
        parts += [
            f"sin6_port=htons({spell(own['port'])})",
            f"sin6_flowinfo=htonl({own['flowinfo'].json()})",
            f'inet_pton(AF_INET6, "{own["addr"].json()}", &sin6_addr)',
            f"sin6_scope_id={spell(own['scope_id'])}",
        ]
    elif family == "AF_NETLINK":
        groups = own["groups"].json()
        parts += f"nl_pid={spell(own['pid'])}", f"nl_groups={groups:{'#08x' if groups else '08'}}"
    elif isinstance(path := own.get("path"), Text):
        at = "@" * path.data.startswith(b"@")
        parts.append(f"sun_path={at}{spell.string(path.data.removeprefix(b'@'), cut=path.cut)}")
    else:
        prefix = {"AF_PACKET": "sll", "AF_VSOCK": "svm"}.get(family, "sa")
        parts += (f"{prefix}_{name}={spell(v)}" for name, v in own.items() if name != "family")
    return "{" + ", ".join(parts) + "}"


@_begins_with("msg_name")
def _message(spell: Speller, own: Members) -> str:
    order = "msg_name msg_namelen msg_iov msg_iovlen msg_control msg_controllen msg_flags"
    spelled: dict[str, str | None] = {} if "msg_flags" in own else {"msg_flags": "0"}
    if not own["msg_controllen"].json():
        spelled["msg_control"] = None
    return spell.struct(own, order, **spelled)


@_begins_with("cmsg_level")
def _control(spell: Speller, own: Members) -> str:
    return spell.struct(own, "cmsg_len cmsg_level cmsg_type cmsg_data")


def _unwrapped(spell: Speller, value: Value) -> list[str]:
    """A netlink message's body is its struct and then its attributes, side by side."""
    if not isinstance(value, Composite) or isinstance(value, Attributes | Labelled):
        return [spell(value)]
    own = dict(value.members)
    rest = [spell(own.pop(name)) for name in ("attrs", "data") if name in own]
    return [spell(own["error"]) if list(own) == ["error"] else spell.struct(own), *rest]


@_begins_with("nlmsg_len")
def _netlink_message(spell: Speller, own: Members) -> str:
    head = spell.struct(own, "nlmsg_len nlmsg_type nlmsg_flags nlmsg_seq nlmsg_pid")
    body = richest(own.get("data", Text(b"")))
    if "error" in own:
        error = own["error"].text(True)
        body = Composite(
            [("error", Remark(f"-{error}" if own["error"].json() else error)), *body.children()]
        )
    parts = _unwrapped(spell, body)
    if "error" in own and len(parts) > 1:
        parts = [spell.listed(parts)]
    return head if body == Text(b"") else f"[{', '.join([head, *parts])}]"


@_begins_with("code")
def _instruction(spell: Speller, own: Members) -> str:
    if "k" not in own:
        return spell.struct(own)
    if own["code"].text(True).startswith("BPF_JMP"):
        return f"BPF_JUMP({', '.join(spell(own[name]) for name in ('code', 'k', 'jt', 'jf'))})"
    return f"BPF_STMT({spell(own['code'])}, {spell(own['k'])})"


@_begins_with("events")
def _epoll_event(spell: Speller, own: Members) -> str:
    data = own["data"].json()
    return spell.struct(own, data=f"{{u32={data & 0xFFFFFFFF}, u64={data}}}")


@_begins_with("fd")
def _poll_descriptor(spell: Speller, own: Members) -> str:
    if "events" not in own:
        return spell.struct(own)
    return spell.struct(own, "fd" if own["fd"].json() < 0 else "fd events")


@_begins_with("ifrn_name")
def _interface(spell: Speller, own: Members) -> str:
    """The union's members go by the names of their macros."""
    return spell.struct({re.sub("^ifr[nu]_", "ifr_", name): value for name, value in own.items()})


@_begins_with("c_iflag")
def _terminal(spell: Speller, own: Members) -> str:
    def flags(name: str) -> str:
        return spell(own[name]) if own[name].json() else ""

    spelled = {name: flags(name) for name in ("c_iflag", "c_oflag", "c_cflag", "c_lflag")}
    # strace names each delay first, also where there is none.
    given = spelled["c_oflag"].split("|")
    delays = [
        next((name for name in given if re.fullmatch(rf"X?{kind}[\dS]", name)), f"{kind}0")
        for kind in _DELAYS
    ]
    if "0x" not in spelled["c_oflag"]:
        spelled["c_oflag"] = "|".join([*delays, *(name for name in given if name not in delays)])
    if spell.abbreviates:
        return spell.brief(own, " ".join(spelled), **spelled)
    return spell.struct(own, **spelled)


@_begins_with("flags")
def _clone_or_open(spell: Speller, own: Members) -> str:
    flags = own["flags"].text(True)
    if "resolve" in own:
        return spell.struct(own, "flags" + " mode" * ("CREAT" in flags) + " resolve")
    if "exit_signal" not in own:
        return spell.struct(own)
    shown = {
        "flags": True,
        "child_tid": "CHILD_" in flags,
        "parent_tid": "PARENT_SETTID" in flags,
        **dict.fromkeys(("exit_signal", "stack", "stack_size"), True),
        "tls": "SETTLS" in flags,
        "cgroup": "INTO_CGROUP" in flags,
    }
    return spell.struct(
        own,
        " ".join(filter(shown.get, shown)),
        parent_tid=hexadecimal(own["parent_tid"].json()),
        stack=spell.address(own["stack"]),
        stack_size=hexadecimal(own["stack_size"].json()),
    )


@_begins_with("sigev_notify")
def _notification(spell: Speller, own: Members) -> str:
    value, tid = own["sival_ptr"], own["tid"]
    low = signed(value.json())
    return spell.struct(
        own,
        "sigev_value sigev_signo sigev_notify sigev_notify_thread_id",
        sigev_value=f"{{sival_int={low}, sival_ptr={spell(value)}}}" if value.json() else None,
        sigev_notify_thread_id=spell(tid) if tid.json() else None,
    )


@_begins_with("effective")
def _capabilities(spell: Speller, own: Members) -> str:
    sets = {n: "|".join(f"1<<{bit}" for bit in value.json()) or "0" for n, value in own.items()}
    return spell.struct(own, **sets)


@_begins_with("d_name")
def _entry(spell: Speller, own: Members) -> str:
    return spell.struct(own, "d_ino d_off d_reclen d_type d_name")
