"""One entry of the syscall table."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, IntFlag, auto
from typing import NamedTuple

from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.memory import String
from ptrace_tui.syscalls.plan import (
    CWD_ARG,
    DEFAULT_DATA_LIMIT,
    NO_ARG,
    RESULT_ARG,
    Extra,
    Op,
    Part,
    Plan,
    Shape,
    Slot,
    Trait,
    Vector,
    When,
    Whole,
)
from ptrace_tui.syscalls.types import (
    ArgumentSite,
    Descriptor,
    Integer,
    Long,
    Switch,
    Type,
    Unused,
    Wide,
)


class Class(IntFlag):
    """What `%file`, `%net` and the like select."""

    FILE = auto()
    DESC = auto()
    NET = auto()
    PROCESS = auto()
    SIGNAL = auto()
    MEMORY = auto()
    IPC = auto()
    CREDS = auto()
    CLOCK = auto()
    STAT = auto()
    TIMER = auto()
    SCHED = auto()
    FUTEX = auto()
    TASK = auto()
    AIO = auto()
    SECURITY = auto()
    SYSTEM = auto()


class Awaited(Enum):
    """What a call that blocks is waiting for."""

    DATA = auto()
    ROOM = auto()
    DATA_OR_ROOM = auto()
    CLIENT = auto()
    SERVER = auto()
    EVENTS = auto()
    COMPLETIONS = auto()
    CHILD = auto()
    FUTEX = auto()
    SEMAPHORE = auto()
    LOCK = auto()
    TIME = auto()
    SIGNAL = auto()


class Sometimes(NamedTuple):
    """The call waits only if argument `on`, masked, is one of the constants in `names`."""

    awaited: Awaited
    on: str
    names: str
    mask: int = 0xFFFFFFFF


class Syscall:
    """Arguments have the kernel's names. An entry with `abis` comes before one without.

    A call with a source or a destination needs no `waits`: it waits for data or for room. If
    a call is `tentative`, programs expect that it may be refused, and go on without it.
    """

    def __init__(
        self,
        name: str,
        classes: Class,
        /,
        *,
        returns: Type = Long,
        traits: Trait = Trait.NONE,
        waits: Awaited | Sometimes | None = None,
        tentative: bool = False,
        abis: Iterable[Abi] = (),
        **args: Type,
    ) -> None:
        self.name = name
        self.classes = classes
        self.returns = returns
        self.traits = traits
        self.waits = waits
        self.tentative = tentative
        self.abis = tuple(abis)
        self.args = {key.removesuffix("_"): kind for key, kind in args.items()}
        self.structs: Mapping[str, str] = {}

    def renamed(self, name: str, structs: Mapping[str, str]) -> "Syscall":
        """The same call under another name, with some structs in place of others."""
        other = copy.copy(self)
        other.name, other.structs, other.abis = name, structs, ()
        return other

    def in_registers(self, abi: Abi) -> "Syscall":
        """The entry with one argument for each register of this ABI."""
        if abi.word == 8 or not any(isinstance(kind, Wide) for kind in self.args.values()):
            return self
        other = copy.copy(self)
        other.args = {}
        for name, kind in self.args.items():
            if isinstance(kind, Wide) and abi is Abi.ARM and len(other.args) % 2:
                other.args[f"{name}_padding"] = Unused  # a pair starts in an even register
            other.args[name] = kind
            if isinstance(kind, Wide):
                other.args[f"{name}_high"] = Unused
        return other

    @property
    def path_arg(self) -> int | None:
        """The first path that the call looks up."""
        kinds = enumerate(self.args.values())
        return next((i for i, kind in kinds if isinstance(kind, String) and kind.path), None)

    @property
    def fd_arg(self) -> int | None:
        """The first descriptor argument."""
        kinds = (kind.default if isinstance(kind, Switch) else kind for kind in self.args.values())
        return next((i for i, kind in enumerate(kinds) if isinstance(kind, Descriptor)), None)

    @property
    def file_arg(self) -> int:
        """The descriptor that is named in the row itself; see Plan."""
        path_arg, fd_arg = self.path_arg, self.fd_arg
        if path_arg is None:
            return NO_ARG if fd_arg is None else fd_arg
        before = [Unused, *self.args.values()][path_arg]
        return path_arg - 1 if isinstance(before, Descriptor) and before.directory else CWD_ARG

    @property
    def returns_fd(self) -> bool:
        return isinstance(self.returns, Descriptor)

    def sites(self, abi: Abi, data_limit: int = 0) -> list[tuple[ArgumentSite, Type]]:
        """Each argument, and last the result."""
        positions = {name: index for index, name in enumerate(self.args)}
        typed = [*enumerate(self.args.values()), (RESULT_ARG, self.returns)]
        return [
            (ArgumentSite(abi, i, positions, data_limit, self.structs), kind) for i, kind in typed
        ]

    def plan(self, abi: Abi, data_limit: int) -> Plan:
        if all(type(kind) is Integer for kind in (*self.args.values(), self.returns)):
            return Plan(len(self.args), self.traits)  # most numbers are unknown: be quick
        sites, file_arg = self.sites(abi, data_limit), self.file_arg
        usual = self._plan(sites, file_arg)
        switches = {site.arg: kind for site, kind in sites if isinstance(kind, Switch)}
        # An engine chooses by one argument. Switches on any other are copied as their default.
        varying = (kind for site, kind in sites if isinstance(kind, Switch) and kind.varies(site))
        if not (first := next(varying, None)):
            return usual
        cases = {
            arg: switch.by_value(abi)
            for arg, switch in switches.items()
            if (switch.on, switch.mask) == (first.on, first.mask)
        }
        plans: dict[tuple[Type, ...], Plan] = {}
        variants = {}
        for value in {value for known in cases.values() for value in known}:
            kinds = tuple(cases.get(site.arg, {}).get(value, kind) for site, kind in sites)
            if kinds not in plans:
                plans[kinds] = self._plan(
                    [(s, k) for (s, _), k in zip(sites, kinds, strict=True)], file_arg
                )
            if plans[kinds] != usual:
                variants[value] = plans[kinds]
        if not variants:
            return usual
        switch_arg = list(self.args).index(first.on)
        return replace(
            usual, switch_arg=switch_arg, switch_mask=first.mask & 0xFFFFFFFF, variants=variants
        )

    def _plan(self, sites: list[tuple[ArgumentSite, Type]], file_arg: int) -> Plan:
        captures = [capture for site, kind in sites for capture in kind.captures(site)]
        slots = [capture for capture in captures if isinstance(capture, Slot)]
        naming = Op.DESCRIPTOR, Op.DIRECTORY
        others = tuple(s for s in slots if s.op not in naming or s.arg != file_arg)
        vector = next((capture for capture in captures if isinstance(capture, Vector)), None)
        extras = [capture for capture in captures if isinstance(capture, Extra)]
        long = next((extra for extra in extras if extra.whole), None)
        long = long or _netlink_buffer(sites[0][0], slots, vector)
        plan = Plan(
            arg_count=len(self.args),
            traits=self.traits,
            file_arg=file_arg if file_arg == CWD_ARG or len(others) < len(slots) else NO_ARG,
            slots=others,
            vector=vector,
            whole=long.whole,
            whole_arg=long.arg,
            ids=sum(1 << extra.arg for extra in extras if not extra.whole),
        )
        for _, kind in sites:
            plan = kind.amended(plan, sites[0][0])
        return plan


def _netlink_buffer(site: ArgumentSite, slots: list[Slot], vector: Vector | None) -> Extra:
    """The buffer after a descriptor is kept whole if it is netlink's, unless less was asked for."""
    places: list[Slot | Vector] = [s for s in slots if s.part is Part.DATA and not s.indirect]
    if vector and vector.shape in (Shape.IOVEC, Shape.MESSAGE):
        places.append(vector)
    named = any(slot.op is Op.DESCRIPTOR and slot.arg == 0 for slot in slots)
    if not named or not places or places[0].arg != 1 or site.data_limit < DEFAULT_DATA_LIMIT:
        return Extra(0)
    return Extra(1, Whole.SENT if places[0].when & When.ENTRY else Whole.RECEIVED)
