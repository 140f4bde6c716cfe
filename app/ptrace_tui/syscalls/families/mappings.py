"""The address space."""
# ruff: noqa: F403, F405

from dataclasses import replace

from ptrace_tui.syscalls.families.common import *

Protection = Flags("PROT_", bits=None)
MapFlags = Flags(
    "MAP_",
    but=r"SHARED\w* PRIVATE DROPPABLE TYPE FILE HUGE_\w+ UNINITIALIZED",
    fields={
        0xF: Enum("MAP_", "SHARED PRIVATE SHARED_VALIDATE DROPPABLE"),
        HUGE_PAGE: Enum("MAP_", HUGE_SIZES, signed=False, base=16),
    },
    bits=None,
)
_ANONYMOUS = 0x20
MappedFd = Switch("flags", {_ANONYMOUS: Unused}, Fd, mask=_ANONYMOUS)
Advice = Enum("MADV_")
Policy = Flags(
    "MPOL_F_", r"\w+_NODES NUMA_BALANCING", fields={0xFF: Enum("MPOL_", but=r"M?F_\w+ \w+_FLAGS")}
)
Nodes = Sized(BitList, size=Length(Op.BITS, "maxnode"))
Remote = In(Array(Ranges, size="riovcnt"))

SYSCALLS = [
    Syscall("brk", MEMORY, brk=Address, returns=Address),
    Syscall(
        "mmap",
        MEMORY | DESC,
        addr=Address,
        len=Size,
        prot=Protection,
        flags=MapFlags,
        fd=MappedFd,
        off=Hex,
        returns=Address,
    ),
    Syscall(
        "mmap2",
        MEMORY | DESC,
        addr=Address,
        len=Size,
        prot=Protection,
        flags=MapFlags,
        fd=MappedFd,
        pgoff=Hex,
        returns=Address,
    ),
    Syscall("munmap", MEMORY, addr=Address, len=Size),
    Syscall(
        "mremap",
        MEMORY,
        addr=Address,
        old_len=Size,
        new_len=Size,
        flags=Flags("MREMAP_", bits=None),
        new_addr=Switch("flags", {0: Unused}, Address, mask=6),
        returns=Address,
    ),
    Syscall("mprotect", MEMORY, start=Address, len=Size, prot=Protection),
    Syscall("pkey_mprotect", MEMORY, start=Address, len=Size, prot=Protection, pkey=Index),
    Syscall("pkey_alloc", MEMORY, flags=long(Reserved), init_val=Flags("PKEY_DISABLE_", bits=None)),
    Syscall("pkey_free", MEMORY, pkey=Index),
    Syscall("mseal", MEMORY, start=Address, len=Size, flags=long(Reserved)),
    Syscall("madvise", MEMORY, start=Address, len_in=Size, behavior=Advice, tentative=True),
    Syscall(
        "process_madvise",
        MEMORY | DESC,
        pidfd=Fd,
        vec=In(Array(Ranges, size="vlen")),
        vlen=Size,
        behavior=Advice,
        flags=Reserved,
    ),
    Syscall("process_mrelease", MEMORY | DESC, pidfd=Fd, flags=Reserved),
    Syscall("msync", MEMORY, start=Address, len=Size, flags=Flags("MS_", "ASYNC INVALIDATE SYNC")),
    Syscall("mincore", MEMORY, start=Address, len=Size, vec=Opaque),
    Syscall("mlock", MEMORY, start=Address, len=Size),
    Syscall("mlock2", MEMORY, start=Address, len=Size, flags=Flags("MLOCK_", "ONFAULT")),
    Syscall("munlock", MEMORY, start=Address, len=Size),
    Syscall("mlockall", MEMORY, flags=Flags("MCL_")),
    Syscall("munlockall", MEMORY),
    Syscall(
        "remap_file_pages",
        MEMORY,
        start=Address,
        size=Size,
        prot=Protection,
        pgoff=Size,
        flags=MapFlags,
    ),
    Syscall(
        "map_shadow_stack",
        MEMORY,
        addr=Address,
        size=Size,
        flags=Flags("SHADOW_STACK_"),
        returns=Address,
    ),
    Syscall(
        "userfaultfd",
        MEMORY | DESC,
        flags=Flags("O_ UFFD_", "CLOEXEC NONBLOCK USER_MODE_ONLY"),
        returns=NewFd,
        tentative=True,
    ),
    Syscall(
        "process_vm_readv",
        MEMORY,
        pid=replace(Pid, role=Role.SOURCE),
        lvec=ReadVector,
        liovcnt=Size,
        rvec=Remote,
        riovcnt=Size,
        flags=long(Reserved),
        returns=Moved,
    ),
    Syscall(
        "process_vm_writev",
        MEMORY,
        pid=replace(Pid, role=Role.DESTINATION),
        lvec=WriteVector,
        liovcnt=Size,
        rvec=Remote,
        riovcnt=Size,
        flags=long(Reserved),
        returns=Moved,
    ),
    Syscall(
        "mbind",
        MEMORY,
        start=Address,
        len=Size,
        mode=long(Policy),
        nmask=In(Nodes),
        maxnode=Size,
        flags=Flags("MPOL_MF_", "STRICT MOVE MOVE_ALL"),
        tentative=True,
    ),
    Syscall("set_mempolicy", MEMORY, mode=Policy, nmask=In(Nodes), maxnode=Size, tentative=True),
    Syscall(
        "get_mempolicy",
        MEMORY,
        policy=Switch("flags", {1: Out(Index)}, Out(Policy), mask=1),
        nmask=Out(Nodes),
        maxnode=Size,
        addr=Address,
        flags=Flags("MPOL_F_", "NODE ADDR MEMS_ALLOWED", bits=None),
        tentative=True,
    ),
    Syscall(
        "set_mempolicy_home_node",
        MEMORY,
        start=Address,
        len=Size,
        home_node=long(UIndex),
        flags=long(Reserved),
    ),
    Syscall(
        "migrate_pages",
        MEMORY,
        pid=PidOrSelf,
        maxnode=Size,
        old_nodes=In(Nodes),
        new_nodes=In(Nodes),
    ),
    Syscall(
        "move_pages",
        MEMORY,
        pid=PidOrSelf,
        nr_pages=Size,
        pages=In(Array(Address, size="nr_pages")),
        nodes=In(Array(Int, size="nr_pages")),
        status=Out(Array(Int, size="nr_pages")),
        flags=Flags("MPOL_MF_", "MOVE MOVE_ALL"),
    ),
]
