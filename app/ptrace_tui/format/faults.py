"""What the row of a page fault holds. Its registers are the address, the offset and the Memory."""

from enum import IntEnum


class Fault(IntEnum):
    """A row's `number`."""

    MINOR = 1
    MAJOR = 2  # it had to wait for its page to be read


class Memory(IntEnum):
    UNKNOWN = 0
    FILE = 1  # only then is there an offset
    HEAP = 2
    STACK = 3
    ANONYMOUS = 4
    SHARED = 5
    SPECIAL = 6  # the kernel's own, such as the vDSO


MEMORY_NAMES = {int(kind): kind.name.lower() for kind in Memory if kind}


def fault_name(number: int) -> str:
    return "majfault" if number == Fault.MAJOR else "minfault"
