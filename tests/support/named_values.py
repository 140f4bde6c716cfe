"""Which of the values that `strace -v -xx` names are named by us, and which differ.

A value is named if it is a constant, or if it has the label of a member or of an attribute. Each
flag counts by itself. Padding and an attribute's `nla_len` are no values.
"""

import re
from collections import Counter, defaultdict
from functools import cache, reduce
from operator import or_

from ptrace_tui.decode.scalars import positions
from ptrace_tui.decode.values import (
    Attributes,
    Brief,
    Changed,
    Composite,
    Constant,
    ForeignId,
    Items,
    Text,
    Twofold,
    richest,
)
from ptrace_tui.syscalls import uapi
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.signals import SIGNAL_NUMBERS
from tests.support.strace import SPELLINGS, split, to_number

# Where strace is wrong, by a pattern for the label. A test holds us to the kernel in each case.
MISTAKEN = {
    r"IPSTATS_MIB_\w+": "Linux 6.15 put these counters in another order",
    r"udiag_vfs_dev": "the kernel gives this device in its inner form",
}

# strace's labels, and ours for the same member.
_LABELS = {
    r"^(?:sa|sin6?|sun|nl|sll)_(family|port|addr|path|pid|groups|flowinfo|scope_id|protocol"
    r"|ifindex|hatype|pkttype)$": r"\1",
    r"^sa_data$": "data",
    r"^ifr_name$": "ifrn_name",
    r"^ifr_(ifindex|qlen)$": "ifru_ivalue",
    r"^ifr_": "ifru_",
    r"^_+": "",
    r"^sival_int$|^si_int$|^u32$": "half of a word",
    r"^u64$": "data",
}
_SPELLINGS = [
    *SPELLINGS,
    (r"1<<\((\w+)-1\)|1<<(\w+)", r"\1\2"),
    (r"^hton[sl]\((\w+)\)$", r"\1"),
    (r"^KERNEL_VERSION\(0, 0, 0\)$|^makedev\(0, 0\)$", "0"),
    (r"^KERNEL_VERSION\((\d+), (\d+), (\d+)\)$", r"\1.\2.\3"),
    (r"^makedev\((\w+), (\w+)\)$", lambda found: f"{int(found[1], 0)}:{int(found[2], 0)}"),
    (r"^inet_addr\((.*)\)$|^inet_pton\(AF_INET6, (.*)\)$", r"\1\2"),
    (r"^([0-9a-f]{2}:){5,}[0-9a-f]{2}$", lambda found: '"' + found[0].encode().hex() + '"'),
    (r"^@\"", r'"40'),
    (r"RLIM64_", "RLIM_"),
    (r"^-(E[A-Z0-9]+)$", r"\1"),
]
_PARTS = "with parts"  # among our labels: those under which we have a struct
_BYTES_OF_A_LIST = "first", "second"  # of KEYCTL_CAPABILITIES
_STATUS = re.compile(r"\{WIF(?:EXITED|SIGNALED)\(s\) && W(EXITSTATUS|TERMSIG)\(s\) == (\w+)\}")


@cache
def _values():
    known = reduce(or_, uapi._parse("enums").values(), uapi.constants(machine_abis()[0]))
    zeros = dict.fromkeys(("NL0", "CR0", "TAB0", "BS0", "VT0", "FF0", "MAP_FILE"), 0)
    return known | NUMBERS | SIGNAL_NUMBERS | zeros


def _is_name(atom):
    return isinstance(atom, str) and bool(re.match(r"[A-Za-z_]", atom))


def _atoms(text):
    return {word if (n := to_number(word)) is None else n for word in text.split("|") if word}


def _their_scalar(text):
    """Bytes, and whether there are more; or a set of numbers and names."""
    text = text.replace("\\x", "")
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    if text.startswith('"'):
        return bytes.fromhex(text.split('"')[1]), text.endswith("...")
    return _atoms(text)


def _their_items(items, label):
    if items and (head := re.fullmatch(r"\{nla_len=\d+, nla_type=(.*)\}", items[0])):
        names = [name for name in head[1].split("|") if not name.startswith("NLA_F_")]
        if _is_name(names[0]):
            label = names[0]
            yield "nla_type", {label}
        items = items[1:]
    for item in items:
        if indexed := re.fullmatch(r"\[(\w+)(?:-1)?\] ?= ?(.*)", item):
            yield from their_leaves(indexed[2], indexed[1])
        elif item != "...":
            yield from their_leaves(item, label)


def their_leaves(text, label):
    """Each value that has no parts, with the nearest label."""
    if len(changed := split(text.replace(" => ", ","))) == 2:
        texts = split(text.replace(" => ", ",=>"))
        for part in changed if len(texts) != 2 else (texts[0], texts[1][2:]):
            yield from their_leaves(part.replace(",=>", " => "), label)
    elif status := _STATUS.fullmatch(text):
        yield "exited" if status[1] == "EXITSTATUS" else "killed", _atoms(status[2])
    elif text.startswith("{nla_len="):
        yield from _their_items([text], label)
    elif text.startswith("{"):
        for member in split(text[1:-1]):
            if address := re.fullmatch(r"(inet_pton\(AF_INET6, .*), &(\w+)\)", member):
                member = f"{address[2]}={address[1]})"  # noqa: PLW2901
            name, equals, value = member.partition("=")
            for pattern, ours in _LABELS.items():
                name = re.sub(pattern, ours, name)
            if equals and name not in ("reserved", "unused"):
                yield from their_leaves(value, name)
    elif instruction := re.fullmatch(r"BPF_(?:STMT|JUMP)\((.*)\)", text):
        parts = [*split(instruction[1]), "0", "0"]
        yield from zip(("code", "k", "jt", "jf"), map(_atoms, parts), strict=False)
    elif re.fullmatch(r"~?\[[A-Z][\w ]*\]|~\[\]", text) and "_" not in text.replace("RT_", ""):
        signals = {f"SIG{name}".replace("RTMIN", "RT_0") for name in text.strip("~[]").split()}
        yield label, {"~", *signals} if text[0] == "~" else signals
    elif re.fullmatch(r"~?\[[A-Z][\w ]*\]", text):
        yield label, set(text.strip("~[]").split())
    elif re.fullmatch(r"\[\d+( \d+)+\]", text):
        yield from ((label, {int(number)}) for number in text[1:-1].split())
    elif text.startswith("["):
        yield from _their_items(split(text[1:-1]), label)
    else:
        yield label, _their_scalar(text)


def our_leaves(value, label):
    match value:
        case Twofold():
            yield from our_leaves(richest(value), label)
        case Brief(line=Constant()):  # a set of signals, by what it lacks
            yield label, {"~", *re.findall(r"SIG\w+", value.line.full)}
        case Brief():
            yield from our_leaves(value.whole(), label)
        case Items() if any(isinstance(item, Constant) for item in value.items):
            yield label, {i.full if isinstance(i, Constant) else 1 << i.json() for i in value.items}
        case Items(items=[]):
            yield label, {0}
        case Items() | Changed():
            for _, item in value.children():
                yield from our_leaves(item, label)
        case Composite(members=[("pass" | "block", types)]):
            yield from our_leaves(types, label)
        case Text():
            yield label, (value.data, value.cut)
        case Constant():
            yield label, _atoms(value.full.removeprefix("-"))
        case ForeignId():
            yield label, {value.there}
        case _ if value.children() or isinstance(value, Composite):
            yield _PARTS, label
            for name, member in value.children():
                if isinstance(value, Attributes) and _is_name(name):
                    yield "nla_type", {name.partition("#")[0]}
                yield from our_leaves(
                    member, "" if name in _BYTES_OF_A_LIST else name.partition("#")[0]
                )
        case _:
            yield label, {value.json() or 0}


def _number(atoms):
    """None if there is a name that our tables lack."""
    values = [atom if isinstance(atom, int) else _values().get(atom) for atom in atoms]
    return None if None in values else reduce(or_, values, 0)


def _same(ours, theirs):
    """A number may be signed on one side and unsigned on the other."""
    low, high = sorted((ours, theirs))
    return low == high or (low < 0 and high - low in (1 << 8, 1 << 16, 1 << 32, 1 << 64))


def unnamed(theirs, ours):
    """Those of strace's atoms that we do not have by name; None if the values differ."""
    if isinstance(theirs, tuple) and isinstance(ours, tuple):
        (data, more), (own, cut) = theirs, ours
        shared = min(len(data), len(own)) if more or cut else None
        return set() if data[:shared].rstrip(b"\0") == own[:shared].rstrip(b"\0") else None
    if isinstance(theirs, tuple):  # we know more, or we have the address of a secret
        number, data = _number(ours), theirs[0]
        is_it = number is not None and _same(number, int.from_bytes(data, "little"))
        return set() if is_it else {"bytes"}
    if isinstance(ours, tuple):
        return theirs
    left, own = theirs - ours, ours - theirs
    if any(isinstance(atom, str) and not _is_name(atom) for atom in left | own):
        return None
    value, our_value = _number(left), _number(own)
    if value is None or our_value is None:
        both_name_it = any(map(_is_name, left)) and any(map(_is_name, own))
        return None if both_name_it else {atom for atom in left if _is_name(atom)}
    places = [_values()[atom] for atom in own if _is_name(atom)]
    if places and 0 <= min(places) <= max(places) < 64 and not any(map(_is_name, left)):
        our_value = value if value == sum(1 << at for at in places) else our_value  # bits of a set
    if not _same(our_value, value):
        return None
    is_other_name = any(map(_is_name, own)) and value
    return set() if is_other_name else {atom for atom in left if _is_name(atom)}


class Tally:
    """Of values by their names: how often strace named each, and how often we did not."""

    def __init__(self):
        self.named, self.missed = Counter(), Counter()
        self.differences = []

    def share(self):
        return 1 - self.missed.total() / self.named.total()

    def share_of_names(self):
        """With each name counted once, however often it came. One miss loses it."""
        return 1 - len(self.missed) / len(self.named)

    def _count(self, label, theirs, missing):
        names = [] if isinstance(theirs, tuple) else sorted(filter(_is_name, theirs))
        for name in names or ([label] if _is_name(label) else []):
            self.named[name] += 1
            if name in missing or (missing and not names):
                self.missed[name] += 1

    def _label(self, place, label, theirs, ours):
        """Where both have as many under a label, they are compared in order."""
        in_step = len(theirs) == len(ours)
        for value in theirs:
            verdicts = [unnamed(value, own) for own in (ours[:1] if in_step else ours)]
            fitting = [at for at, verdict in enumerate(verdicts) if verdict is not None]
            best = min(fitting, key=lambda at: len(verdicts[at]), default=None)
            if best is not None:
                self._count(label, value, verdicts[best])
            elif not in_step and len(ours) < len(theirs):
                self._count(label, value, {"all"} if isinstance(value, tuple) else value)
            else:
                self._count(label, value, ())
                if not any(re.fullmatch(pattern, label) for pattern in MISTAKEN):
                    self.differences.append(f"{place} {label}: {ours[:3]} | {value}"[:400])
            if in_step or best is not None:
                ours = ours[1:] if in_step else ours[:best] + ours[best + 1 :]

    def argument(self, place, text, value):
        theirs, ours = defaultdict(list), defaultdict(list)
        for label, leaf in their_leaves(text, ""):
            theirs[label].append(leaf)
        for label, leaf in our_leaves(value, "") if value else ():
            ours[label].append(leaf)
        for label, leaves in theirs.items():
            if label in ours[_PARTS]:  # where strace has mere bytes, we may know more
                leaves = [leaf for leaf in leaves if not isinstance(leaf, tuple)]  # noqa: PLW2901
            self._label(place, label, leaves, ours[label])

    def call(self, names, event, theirs):
        """`names` are those of the call's arguments, in order."""
        values = dict(event.args)
        if len(theirs.args) < len(names):  # strace leaves out what the kernel ignores
            names = [name for name, value in event.args if getattr(value, "rich", value)]
        given = dict(zip(names, theirs.args, strict=False))
        if re.fullmatch(r"\[0x?\w*(, 0x?\w*)*\]", given.get("nmask", "")):  # words, for a list
            bits = sum(int(w, 16) << 64 * at for at, w in enumerate(split(given["nmask"][1:-1])))
            given["nmask"] = str(list(positions(bits)))
        if event.name == "clone":  # strace labels these, in an order of its own
            given = {"clone_flags": dict(arg.split("=", 1) for arg in theirs.args)["flags"]}
        for name, text in given.items():
            self.argument(f"{event.name}({name})", text, values.get(name))
        if named := re.fullmatch(r" \((?:flags )?([A-Z_|]+)\)", theirs.remark):
            self.argument(f"{event.name} result", named[1], event.result)
