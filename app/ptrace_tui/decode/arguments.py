"""From an argument's type to the function that decodes it."""

from functools import lru_cache, partial

from ptrace_tui.decode.buffers import buffer
from ptrace_tui.decode.context import Context, Getter, Reader
from ptrace_tui.decode.control_blocks import control_blocks
from ptrace_tui.decode.ioctls import request, requested
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.scalars import REMEMBERED, signed
from ptrace_tui.decode.socketcall import unpacked
from ptrace_tui.decode.sockets import discarded, is_discarded
from ptrace_tui.decode.structs import number, reader
from ptrace_tui.decode.values import (
    Brief,
    Changed,
    Constant,
    Items,
    NamedFd,
    Number,
    Remark,
    Text,
    Twofold,
    Value,
    pointer,
)
from ptrace_tui.decode.vectors import scattered
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.payload import CUT, IMAGE, LATE, Field, string_list
from ptrace_tui.format.records import Name
from ptrace_tui.syscalls import memory, types
from ptrace_tui.syscalls.plan import AT_FDCWD, LENGTH_IN_MEMORY, NO_ARG, Op, Part, When
from ptrace_tui.syscalls.socketcall import ArgumentsOf
from ptrace_tui.syscalls.types import ArgumentSite, Type

_CWD = Constant("AT_FDCWD", "CWD")


def descriptor(kind: types.Descriptor, register: int, name: Name | None) -> Value:
    fd = signed(register)
    if fd < 0:
        return _CWD if kind.directory and fd == AT_FDCWD else NamedFd(fd)
    return NamedFd(fd, name.text, name.deleted) if name else NamedFd(fd)


def _descriptor(kind: types.Descriptor, site: ArgumentSite, file_arg: int) -> Getter:
    arg = site.arg

    def get(context: Context) -> Value:
        if arg != file_arg and (fd := signed(context.args[arg])) >= 0:
            return context.descriptor(arg, fd)
        return descriptor(kind, context.args[arg], context.names.get(context.raw.file))

    return get


def _string(kind: memory.String, site: ArgumentSite) -> Getter:
    arg, part = site.arg, int(Part.STRING)
    style = "path" if kind.path else "string"

    def get(context: Context) -> Value:
        field = context.find(arg, part, False)
        return (
            Text(field.data, bool(field.flags & CUT), style)
            if field
            else pointer(context.args[arg])
        )

    return get


def _path(data: bytes, cut: bool, context: Context) -> Value:
    return Text(data.removesuffix(b"\0"), cut, "path")


def _copy(kind: memory.Pointer, site: ArgumentSite, out: bool) -> Getter:
    """Decodes the copy made at entry, or at exit. None if there is none."""
    slot = kind.slot(site, When.ENTRY)
    arg, part = site.arg, int(slot.part)
    read: Reader
    if isinstance(kind.content, memory.Bytes):
        read = _path if kind.content.path else partial(buffer, site, out)
    else:
        read = reader(kind.content, site)

    def get(context: Context) -> Value | None:
        field = context.find(arg, part, out)
        return read(field[4], bool(field[2] & CUT), context) if field else None

    def get_clipped(context: Context) -> Value | None:
        """The kernel reports the full length of what did not fit."""
        field, length = (
            context.find(arg, part, out),
            context.find(slot.length_arg, Part.STRUCT, out),
        )
        if not field or not (field.data or field.flags & CUT):  # it wrote nothing there
            return None
        cut = field.flags & CUT or (length and number(length.data) > len(field.data))
        return read(field.data, bool(cut), context)

    def get_received(context: Context) -> Value | None:
        if is_discarded(site, context):
            return discarded(context.args[arg])
        asked_for_the_size = context.raw.result > 0 and not context.args[slot.length_arg]
        return None if asked_for_the_size else get(context)

    def get_fitted(context: Context) -> Value | None:
        room = context.args[slot.length_arg]
        return get(context) if room and context.raw.result <= room else None

    if slot.op in LENGTH_IN_MEMORY:
        return get_clipped
    return {Op.RECEIVED: get_received, Op.FITTED: get_fitted}.get(slot.op, get)


def _pointer(kind: memory.Pointer | memory.Filled, site: ArgumentSite) -> Getter:
    arg = site.arg
    if isinstance(kind, memory.Filled):
        given, filled = _copy(kind.before, site, False), _copy(kind.after, site, True)
        return lambda context: filled(context) or given(context) or pointer(context.args[arg])
    if not isinstance(kind, memory.InOut):
        only = _copy(kind, site, isinstance(kind, memory.Out))
        return lambda context: only(context) or pointer(context.args[arg])
    first, second = _copy(kind, site, False), _copy(kind, site, True)

    def get(context: Context) -> Value:
        before, after = first(context), second(context)
        return Changed(before, after) if before or after else pointer(context.args[arg])

    return get


def _alongside(kind: memory.Alongside, site: ArgumentSite) -> Getter:
    output, other = _pointer(kind.output, site), site.positions[kind.other]

    def get(context: Context) -> Value | None:
        field = context.find(other, Part.STRUCT, True)
        return output(context) if field and any(field.data[:4]) else pointer(context.args[site.arg])

    return get


def string_items(fields: list[Field], part: Part, *, cut: bool) -> Items:
    """Of a list that was cut, the last string may be cut too."""
    texts = [Text(string) for string in string_list(fields, part)[0]]
    stretches = [field.data for field in fields if field.part == part and field.data]
    if cut and texts and not stretches[-1].endswith(b"\0"):
        texts[-1].cut = True
    return Items(list(texts), cut)


def _strings(kind: memory.Strings, site: ArgumentSite) -> Getter:
    arg, part = site.arg, Part.ENVIRONMENT if kind.environment else Part.ARGV

    def get(context: Context) -> Value:
        fields = [field for field in context.fields if field.arg == arg]
        if not kind.environment and context.raw.flags & EventFlag.SCRIPT:
            # The new image has the interpreter's argv, which is not what the caller passed.
            fields = [field for field in fields if not field.flags & IMAGE]
        late = [field for field in fields if field.flags & LATE]
        fields = late or fields
        if not fields or not context.args[arg]:
            return pointer(context.args[arg])
        cut = all(field.part != Part.END for field in fields)
        whole = string_items(fields, part, cut=cut)
        strings = whole.items
        if not kind.environment:
            return whole
        count = f"[{len(strings)}{'+' if cut else ''} {'var' if len(strings) == 1 else 'vars'}]"
        return Brief(Remark(count), lambda: whole, cut)

    return get


def _switch(kind: types.Switch, site: ArgumentSite, file_arg: int) -> Getter:
    """A case is compiled when it is first met: ioctl has many."""
    cases, on, mask = kind.by_value(site.abi), site.positions[kind.on], kind.mask
    getters: dict[Type, Getter] = {}

    def get(context: Context) -> Value | None:
        case = cases.get(context.args[on] & mask, kind.default)
        if case not in getters:
            getters[case] = getter(case, site, file_arg)
        return getters[case](context)

    return get


def _richer(kind: types.Richer, site: ArgumentSite, file_arg: int) -> Getter:
    get_plain, get_rich = (getter(each, site, file_arg) for each in kind.parts())

    def get(context: Context) -> Value | None:
        plain, rich = get_plain(context), get_rich(context)
        if isinstance(rich, Changed) and not rich.after:
            rich = rich.before
        return Twofold(plain, rich) if plain else None

    return get


def _task(kind: types.TaskId, site: ArgumentSite) -> Getter:
    arg, convert = site.arg, converter(kind, site.abi)

    def get(context: Context) -> Value:
        plain = convert(context.args[arg])
        return context.task(plain) if context.fields and isinstance(plain, Number) else plain

    return get


def getter(kind: Type, site: ArgumentSite, file_arg: int) -> Getter:
    arg = site.arg
    match kind:
        case types.Descriptor():
            return _descriptor(kind, site, file_arg)
        case types.TaskId():
            return _task(kind, site)
        case types.IoctlCommand:
            return request(site)
        case types.Scalar():
            convert = converter(kind, site.abi)
            if isinstance(kind, types.Integer):  # sizes and offsets repeat
                convert = lru_cache(REMEMBERED)(convert)
            return lambda context: convert(context.args[arg])
        case types.Wide() if site.abi.word == 8:
            return getter(kind.whole, site, file_arg)
        case types.Wide():
            join = converter(kind.whole, site.abi)
            return lambda context: join(context.args[arg] | context.args[arg + 1] << 32)
        case types.Switch():
            return _switch(kind, site, file_arg)
        case types.Richer():
            return _richer(kind, site, file_arg)
        case memory.Requested():
            return requested(site, getter(types.Hex, site, file_arg))
        case memory.ControlBlocks():
            return control_blocks(kind, site)
        case memory.String():
            return _string(kind, site)
        case memory.Pointer() | memory.Filled():
            return _pointer(kind, site)
        case memory.Alongside():
            return _alongside(kind, site)
        case memory.Naming():
            return getter(kind.pointer, site, file_arg)
        case memory.Strings():
            return _strings(kind, site)
        case memory.Scattered():
            return scattered(kind, site)
        case ArgumentsOf():
            inner = [getter(each, place, NO_ARG) for place, each in kind.call.sites(site.abi)]
            return unpacked(kind, site, inner)
    return lambda context: None
