"""The capture plan: what an engine copies for a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

SLOT_COUNT = 10
PATH_MAX = 4096
COPY_MAX = 4096
WHOLE_MAX = 32768  # what a netlink dump brings at a time, and the longest filter
DEFAULT_DATA_LIMIT = 256
RESULT_ARG = 6
CWD_ARG = 7
NO_ARG = 255
AT_FDCWD = -100
FILTER_INSTRUCTION = 8  # bytes
_SOL_SOCKET, _SO_GET_FILTER = 1, 26


class Part(IntEnum):
    """What a field of a payload holds. The numbers are stored in sessions."""

    STRUCT = 0  # a struct or an array, in the ABI's layout; in a vector, one message header
    STRING = 1  # without its NUL
    DATA = 2  # a buffer's contents: what `data` filters search. In a vector, iovec `index`
    FILE = 3  # a descriptor (s32) and the id of its name (u64)
    VECTOR = 4  # an array of iovecs
    ADDRESS = 5  # a socket address
    CONTROL = 6  # a message's control data
    ARGV = 7  # a stretch of NUL-terminated strings; an argument's stretches are joined
    ENVIRONMENT = 8  # the same
    END = 9  # the strings before it are the whole list
    INDIRECT = 10  # what a pointer inside the argument leads to; `index` is Slot.indirect
    TOTAL = 11  # the bytes in all the messages that sendmmsg or recvmmsg moved (u64)
    ACCESS = 12  # one byte: 1 if the descriptor is open for writing
    RING = 13  # what an io_uring operation has besides its arguments: format/operations.py
    TEXT = 14  # the argument as a log of strace has it; empty if the log leaves it out
    TRAILER = 15  # the array that follows a struct
    WHOLE = 16  # a stretch of what Plan.whole names; all but the last are marked as cut
    PROCESS = 17  # an id of the caller's PID namespace (u32), and the same in ours (u32)


class Op(IntEnum):
    """How a slot's length is found."""

    STRING = 1  # up to the NUL; failing that `unit` bytes, if the call needs no more
    FIXED = 2  # `unit` bytes
    COUNTED = 3  # `unit` times argument `length_arg`
    RETURNED = 4  # `unit` times the result, or times argument `length_arg` if that is less
    SIZED = 5  # the socklen_t that `length_arg` points to: the lesser of entry and exit
    BITS = 6  # argument `length_arg` counts bits
    DESCRIPTOR = 7  # nothing is copied: the argument, or the result, is named
    DIRECTORY = 8  # the same, and AT_FDCWD is named too
    SOCKET_DIRECTORY = 9  # AT_FDCWD is named if the argument is a Unix address with a relative path
    ACCESS = 10  # a Part.ACCESS for the descriptor
    RECEIVED = 11  # recv's buffer: as RETURNED, but nothing if its flags had the bytes discarded
    FITTED = 12  # as RETURNED, but nothing if there was no room for it all
    OPTION = 13  # as SIZED, times `option_unit`
    SELF_SIZED = 14  # the u32 that lies `length_arg` bytes into it, or `unit` if that is more
    HELD = 15  # `unit` times the u32 that lies `length_arg` bytes into the argument
    ENCODED = 16  # the size in ioctl's request, if its direction has the bit `unit`


LENGTH_IN_MEMORY = Op.SIZED, Op.OPTION


def option_unit(args: Sequence[int]) -> int:
    """The bytes in what getsockopt's length counts: for a filter, that is instructions."""
    option = args[1] & 0xFFFFFFFF, args[2] & 0xFFFFFFFF
    return FILTER_INSTRUCTION if option == (_SOL_SOCKET, _SO_GET_FILTER) else 1


class When(IntFlag):
    ENTRY = 1
    SUCCESS = 2
    POSITIVE = 4  # the result is above 0
    INTERRUPTED = 8
    FAILURE = 16
    RETRY = 32  # at exit, if it could not be read at entry. Not for what the call overwrites
    INPUT = ENTRY | RETRY


class Shape(IntEnum):
    """What a vector is. Those copied at exit hold only the bytes that the result covers."""

    IOVEC = 1  # `length_arg` iovecs: VECTOR, then a DATA for each of the first 32
    MESSAGE = 2  # a msghdr: STRUCT, ADDRESS, CONTROL, then its iovecs; SCM_RIGHTS are named
    MESSAGES = 3  # the same for the first 8 of `length_arg` mmsghdrs, and a TOTAL
    STRINGS = 4  # argv at `arg` and the environment at `arg + 1`
    DESCRIPTORS = 5  # name `count` (or `length_arg`) ints that lie `stride` bytes apart
    DESCRIPTOR_SETS = 6  # name the members of the fd_sets in arguments 1 to 3
    CONTROL_BLOCKS = 7  # of `length_arg` pointers to iocbs, the first 32: STRUCT, DATA or VECTOR


class Whole(IntEnum):
    """What is too long for a slot, and is copied at exit, up to WHOLE_MAX bytes."""

    NONE = 0
    SENT = 1  # a buffer or a first iovec that was cut, if the descriptor before it is netlink
    RECEIVED = 2
    FILTER = 3  # the instructions of a sock_fprog
    OPTION = 4  # the same, if the two arguments before it name an option that takes one


class Trait(IntFlag):
    NONE = 0
    NEVER_RETURNS = 1
    CREATES_TASK = 2
    EXECUTES = 4
    MOVES_NAMES = 8  # can change the path of a file that is open
    RESTORES_REGISTERS = 16  # its result is no result
    NAMES_AT_EXIT = 32  # its descriptor is better named afterwards, as for connect
    SPREADS = 64  # argument 1 is an array, whose first words are taken for arguments 2 and on


@dataclass(frozen=True, slots=True)
class Slot:
    op: Op
    arg: int
    when: When
    part: Part = Part.STRUCT
    length_arg: int = NO_ARG
    indirect: int = 0  # if not 0, follow the pointer stored `indirect - 1` bytes into the argument
    unit: int = 1
    limit: int = COPY_MAX
    skip: int = 0  # bytes after the address at which to start


@dataclass(frozen=True, slots=True)
class Vector:
    shape: Shape
    arg: int
    when: When
    length_arg: int = NO_ARG
    count: int = 0
    stride: int = 0


@dataclass(frozen=True, slots=True)
class Extra:
    """An argument that is copied as `whole` says, or else an id that is to be translated."""

    arg: int
    whole: Whole = Whole.NONE


@dataclass(frozen=True, slots=True)
class Plan:
    """`file_arg` is the descriptor named in the row itself: the call's own, or the directory that
    its first path starts from (CWD_ARG if no argument gives one).

    If argument `switch_arg`, masked, is a key of `variants`, that plan is used whole instead.
    """

    arg_count: int = 6
    traits: Trait = Trait.NONE
    file_arg: int = NO_ARG
    slots: tuple[Slot, ...] = ()
    vector: Vector | None = None
    whole: Whole = Whole.NONE
    whole_arg: int = 0
    ids: int = 0  # a bit for each argument, and for the result, that is the id of a task
    switch_arg: int = NO_ARG
    switch_mask: int = 0xFFFFFFFF
    variants: Mapping[int, "Plan"] = field(default_factory=dict)
