"""The numbers that bpf/ shares with Python. It gets them as macros, such as KIND_SYSCALL."""

from enum import IntEnum, IntFlag

from ptrace_tui.collector.capture import payload as capture
from ptrace_tui.collector.capture import vectors
from ptrace_tui.format import payload, stacks, tls, tracepoints
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.faults import Fault, Memory
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.probes import spec
from ptrace_tui.probes.tls_functions import ByteCount, TlsRole
from ptrace_tui.symbols.python import layouts
from ptrace_tui.syscalls import operations, plan
from ptrace_tui.syscalls.abi import Abi

NUMBERS_PER_ABI = 1024  # the last plan of each ABI stands for every larger number
THREAD_TARGET = 0x80000000  # in a key of `targets`: the id is one thread's
BATCH_ROOM = 8192
PROBES_MAX = 1024
NO_REGISTER = 0xFFFF
COOKIE_RETURN = 0x80000000  # a cookie is a probe's id, this bit, and above them a pid or 0
TLS_PROBES_MAX = 4096
CODE_CHANGE_BYTES = 256 << 10  # the ring that tells of the forks, execs and new code of targets
CHOSEN_TRACEPOINTS_MAX = 1024
LOCATORS_MAX, POINTED_STRINGS_MAX = 16, 8  # of one tracepoint
DATA_ARG = 1  # of an operation: its buffer, iovecs or message
OPERATION_FORMS = 2 * operations.OTHER_FORM
OPERATION_PAYLOAD_ROOM = 672  # what an operation in flight holds; more is sent ahead
OPERATION_STAGE, OPERATION_END_STAGE = 12, 13  # their slots are empty without io_uring
ARRIVAL_STAGE = 14  # among those of Stage; its slot is empty without --sched
WAIT_STACK_STAGE = 15  # and this one without --sample
MIRRORS, MIRROR_BLOCKS, MIRROR_BLOCK_WORDS = 32, 128, 64  # of stacks; a block has one mask
PYTHON_LAYOUTS = len(layouts.LAYOUTS)
PYTHON_HASHED = 1 << 63  # in an object's id; without it, the id is an address with its low bit set


class Aside(IntEnum):
    """Records that are not rows. Their numbers lie above those of Kind."""

    PIECE = 16
    THREAD = 17
    NAME = 18
    BATCH = 19  # a head, followed by rows that look like records of the ring
    OUTSIDER = 20  # as a thread


class StackRecordKind(IntEnum):
    """In the ring of snapshots."""

    SNAPSHOT = 0
    PYTHON_STACK = 1
    PYTHON_OBJECT = 2
    CHANGES = 3


class SplitFlag(IntFlag):
    """Among a row's flags, on its way to the collector."""

    STAYED = 64
    ATTACHED = 128


class NameFlag(IntFlag):
    DELETED = 1
    PARTIAL = 2  # the walk ended before the root
    DETACHED = 4  # in no directory: a pipe, a socket, a memfd


class TaskRule(IntEnum):
    NONE = 0
    TRACED = 1
    HELD = 2  # traced from its next execve
    EXCLUDED = 3
    COLLECTOR = 4  # excluded, and so are its workers and their children


class Stage(IntEnum):
    """Each is a program named `stage_` and the lower case."""

    MESSAGES = 0
    DESCRIPTORS = 1
    STRINGS = 2
    IMAGE = 3
    NAMES = 4
    EXEC_ROW = 5
    CONTROL_BLOCKS = 6
    WHOLE = 7
    TASK_IDS = 8


class Flight(IntEnum):
    """Of an operation of io_uring."""

    ENDED = 0
    GOES_ON = 1
    UNKNOWN = 2


class FetchFlag(IntFlag):
    STRING = 1
    LATE = 2  # only the first step is taken at entry
    RESULT = 4  # none is


class ProbeFlag(IntFlag):
    KERNEL = 1
    RETURNS = 2
    AT_EXITS = 4  # the return is seen at `ret` instructions, not through a trampoline
    COUNTS_MISSES = 8
    GOROUTINE = 16
    SIGNED = 32


class SyscallWatch(IntFlag):
    """What --tls learns from a syscall."""

    RECEIVE = 1
    SEND = 2
    VECTOR = 4  # with either of those: its second argument leads to iovecs
    MESSAGE = 8  # or to a msghdr
    WAIT = 16
    START = 32  # of a process or a program
    MAP = 64


_ENUMS: dict[str, type[IntEnum | IntFlag]] = {
    "ABI": Abi,
    "KIND": Kind,
    "ASIDE": Aside,
    "STACK_RECORD": StackRecordKind,
    "EVENT_FLAG": EventFlag,
    "SPLIT_FLAG": SplitFlag,
    "PAUSE": Pause,
    "WAKER": Waker,
    "NAME_FLAG": NameFlag,
    "SELECTION": TaskRule,
    "STAGE": Stage,
    "PART": plan.Part,
    "OP": plan.Op,
    "WHEN": plan.When,
    "SHAPE": plan.Shape,
    "WHOLE": plan.Whole,
    "TRAIT": plan.Trait,
    "FLIGHT": Flight,
    "BUFFER": operations.Buffer,
    "FAULT": Fault,
    "MEMORY": Memory,
    "FETCH": FetchFlag,
    "PROBE": ProbeFlag,
    "WATCH": SyscallWatch,
    "TLS_ROLE": TlsRole,
    "TLS_COUNT": ByteCount,
}


def _of(module: object, names: str, prefix: str = "") -> dict[str, int]:
    return {prefix + name: getattr(module, name) for name in names.split()}


def macros() -> str:
    numbers = {name: n for name, n in globals().items() if isinstance(n, int)}
    numbers |= _of(plan, "SLOT_COUNT PATH_MAX COPY_MAX WHOLE_MAX RESULT_ARG CWD_ARG NO_ARG")
    numbers |= _of(payload, "OUT CUT LATE IMAGE", "FIELD_FLAG_")
    numbers |= _of(capture, "PAYLOAD_MAX WANTED_MAX PAGE")
    numbers |= _of(vectors, "LIST_BYTES_MAX IOVEC_MAX MESSAGES_MAX ADDRESS_MAX CONTROL_MAX")
    numbers |= _of(vectors, "BLOCKS_MAX BLOCK_IOVECS")
    numbers |= _of(stacks, "LOST_TAG FIRST_SLEEPING_TAG")
    numbers |= _of(layouts, "ABSENT FRAMES_MAX OBJECT_MAX KEY_WORDS COMPACT ASCII", "PYTHON_")
    numbers |= {name: n for name, n in vars(layouts).items() if name.startswith(("X86", "AARCH"))}
    numbers |= _of(spec, "ARGUMENTS_MAX STEPS_MAX")
    numbers |= {f"TLS_{name}": n for name, n in vars(tls).items() if name.endswith("_ARG")}
    numbers |= _of(tracepoints, "FIRST_OWN_BYTE")
    numbers |= _of(operations, "OTHER_FORM FIXED_FILE FIXED_SLOTS")
    for opcode, operation in operations.opcodes().items():
        numbers[f"OPCODE_{operation.syscall.name.upper()}"] = opcode
    for prefix, enum in _ENUMS.items():
        numbers |= {f"{prefix}_{name}": one.value for name, one in enum.__members__.items()}
    return "".join(f"#define {name} {number:#x}\n" for name, number in numbers.items())
