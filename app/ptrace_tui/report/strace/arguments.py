"""Each argument of a call, and its result, as strace writes them."""

from ptrace_tui.decode.buffers import NETLINK
from ptrace_tui.decode.decoded import injection_mark
from ptrace_tui.decode.rows import decode
from ptrace_tui.decode.values import (
    Brief,
    Changed,
    Compound,
    Constant,
    Items,
    Number,
    Text,
    Twofold,
    Value,
    richest,
)
from ptrace_tui.escape import printable
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.payload import FILE_FIELD, parse_fields
from ptrace_tui.report.strace.constants import constant, hexadecimal
from ptrace_tui.report.strace.values import Speller
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls import forms, memory, types
from ptrace_tui.syscalls.errnos import RESTART_CODES, errno_meaning, errno_name
from ptrace_tui.syscalls.plan import AT_FDCWD, Part
from ptrace_tui.syscalls.shown import inputs_of, settled

_RESTARTS = {
    512: "To be restarted if SA_RESTART is set",
    513: "To be restarted",
    514: "To be restarted if no handler",
    516: "Interrupted by signal",
}
_PLAIN_IN_STRACE = "rseq", "tsp", "tvp"  # by the names of the arguments
_SIGNAL_SETS = forms.SigSet, forms.OldSigSet


class SpelledCall:
    """One call. `args` has the text of each argument by its name, and is changed to suit."""

    def __init__(self, session: Session, row: Row, style: StraceStyle) -> None:
        assert row.call.syscall
        self.row, self.raw, self.syscall, self._session = row, row.raw, row.call.syscall, session
        # Without its file no buffer is read as records, which strace does only for netlink.
        self.event = decode(
            session, row if row.file.startswith(NETLINK) else row._replace(file=b"")
        )
        self.values = dict(self.event.args)
        self.fields = parse_fields(row.raw.payload)
        self.succeeded = self.event.result is not None
        # A log has been abbreviated already, and lacks the addresses that would stand for the rest.
        abbreviates = row.call.name in style.abbreviated and not row.is_logged
        self.spell = Speller(style, row.call.abi, abbreviates, self._inode)
        self.inputs, self.remark = inputs_of(self.syscall), ""
        self.args: dict[str, str] = {}
        *sites, (site, returns) = self.syscall.sites(row.call.abi)
        self.returns = settled(returns, site, row.raw.args)
        texts = {field.arg: field.data for field in self.fields if field.part == Part.TEXT}
        self.logged: dict[str, str] = {}  # the arguments that are known only as a log spells them
        for (site, kind), name in zip(sites, self.syscall.args, strict=True):
            if site.arg in texts:
                self.args[name] = self.logged[name] = printable(texts[site.arg])
            elif name in self.values:
                self._add(settled(kind, site, row.raw.args), site, name)

    def _add(self, kind: types.Type, site: types.ArgumentSite, name: str) -> None:
        value: Value | None = self.values[name]
        if isinstance(kind, types.Richer) and isinstance(value, Twofold):
            keeps_plain = name in _PLAIN_IN_STRACE or self.row.is_logged
            kind, value = (kind.plain, value.plain) if keeps_plain else (kind.kind, value.rich)
        if value:
            self.args[name] = self._argument(settled(kind, site, self.raw.args), site.arg, value)

    def _inode(self, text: bytes) -> int:
        files = (
            f.data for f in self.fields if f.part == Part.FILE and len(f.data) == FILE_FIELD.size
        )
        ids = self.raw.file, *(FILE_FIELD.unpack_from(data)[1] for data in files)
        names = filter(None, map(self._session.names.get, ids))
        return next((name.inode for name in names if name.text == text), 0)

    def _argument(self, kind: types.Type, arg: int, value: Value) -> str:
        spell, register = self.spell, self.raw.args[arg]
        if isinstance(kind, types.Descriptor) and isinstance(value, Constant):
            return spell(value) + spell.file(self._directory(arg))
        if isinstance(kind, types.Scalar | types.Wide):
            return spell.address(value) if kind in (types.Address, types.Opaque) else spell(value)
        if isinstance(value, Number) and value.value == register and value.base == 16:
            return hex(register)
        if not register or isinstance(kind, memory.String):
            return spell(value)
        if isinstance(kind, memory.Strings):
            return self._strings(value, register, environment=kind.environment)
        while isinstance(kind, memory.Naming | memory.Alongside | memory.Filled):
            kind = kind.parts()[0]
        content = kind.content if isinstance(kind, memory.Pointer) else kind
        value = richest(value)
        if self.syscall.name not in spell.style.followed and not isinstance(content, memory.Bytes):
            return hex(register)
        return self._memory(
            content.content if isinstance(content, memory.Sized) else content, value, register
        )

    def _directory(self, arg: int) -> bytes:
        identity = self.raw.file if arg == self.syscall.file_arg else 0
        for field in self.fields:
            if (field.arg, field.part, len(field.data)) == (arg, Part.FILE, FILE_FIELD.size):
                fd, named = FILE_FIELD.unpack_from(field.data)
                identity = named if fd == AT_FDCWD else identity
        return name.text if (name := self._session.names.get(identity)) else b""

    def _strings(self, value: Value, register: int, *, environment: bool) -> str:
        whole = value.whole() if isinstance(value, Brief) else value
        if not environment or not self.spell.abbreviates or not isinstance(whole, Items):
            return self.spell(whole)
        count = len(whole.items)
        return f"{register:#x} /* {count}{'+' * whole.cut} var{'s' * (count != 1)} */"

    def _memory(self, content: types.Type, value: Value, register: int) -> str:
        spell = self.spell
        if content in _SIGNAL_SETS:
            return spell.signals(value)
        if content in (forms.Dirents, forms.OldDirents) and spell.abbreviates:
            count = len(value.children())
            return f"{register:#x} /* {count}{'+' * value.is_cut()} entries */"
        if content in (forms.FdSet, forms.BitList):
            listed = value.before if isinstance(value, Changed) else value
            members = (spell(member) for _, member in listed.children()) if listed else ()
            return f"[{' '.join(members)}]"
        if (
            isinstance(content, memory.Bytes)
            and isinstance(value, Text)
            and self.syscall.name != "getcwd"
        ):
            return spell.string(value.data, cut=value.cut, limit=spell.style.string_limit)
        if isinstance(value, Changed) and isinstance(content, types.Scalar):
            before, after = spell(value), spell(value.after or value)
            return f"[{before}]" if before == after else f"[{before} => {after}]"
        if (
            isinstance(value, Changed)
            and value.before
            and value.after
            and self.syscall.name == "ioctl"
        ):
            return f"{spell(value.before)} => {spell(value.after)}"
        is_one = isinstance(content, types.Scalar) or not isinstance(
            value, Compound | Items | Text | Brief
        )
        return f"[{spell(value)}]" if is_one else spell(value)

    def result(self) -> str:
        event, spell, mark = self.event, self.spell, ""
        if self.raw.flags & (EventFlag.FORGED | EventFlag.DELAYED):
            mark = f" {injection_mark(self.raw.flags)}"
        if event.errno in RESTART_CODES:
            return f"? {errno_name(event.errno)} ({_RESTARTS.get(event.errno, '')}){mark}"
        if event.errno:
            return f"-1 {errno_name(event.errno)} ({errno_meaning(event.errno)}){mark}"
        if event.result is None:
            return "?"
        if isinstance(event.result, Constant):
            flags = isinstance(self.returns, types.Flags)
            number = hexadecimal(self.raw.result) if flags else self.raw.result
            text = (
                f"{number} ({'flags ' * flags}{constant(event.result.full, spell.abi, 'abbrev')})"
            )
        else:
            text = spell(event.result)
        return f"{text}{self.remark and f' ({self.remark})'}{mark}"
