"""The ioctls of block devices, of the extents of files, and of userfaultfd."""
# ruff: noqa: F403, F405

from ptrace_tui.syscalls.families.common import *

_LOOP_FLAGS = Flags("LO_FLAGS_")
# The key is a secret, and is not shown. Linux has refused one since 5.16.
_LOOP = Struct(
    "loop_info64",
    brief="lo_offset lo_sizelimit lo_flags lo_file_name",
    lo_device=Device,
    lo_rdevice=Device,
    lo_encrypt_type=Enum("LO_CRYPT_"),
    lo_flags=_LOOP_FLAGS,
    lo_file_name=Characters,
    lo_crypt_name=Characters,
    lo_encrypt_key=Unused,
)
_PARTITION = Struct(
    "blkpg_ioctl_arg",
    op=Enum("BLKPG_", r"\w+_PARTITION"),
    data=In(Struct("blkpg_partition", start=Offset64)),
)
_MAPPER = Struct(
    "dm_ioctl",
    brief="flags dev name uuid",
    flags=Flags("DM_", r"\w+_FLAG"),
    dev=Device,
    data=Unused,
)
_MAP_FLAGS = Flags("FIEMAP_FLAG_")
_EXTENT = Struct("fiemap_extent", fe_logical=UIndex, fe_flags=Flags("FIEMAP_EXTENT_", r"\w+"))
_EXTENTS = Filled(
    In(
        Struct("fiemap", only="fm_start fm_length fm_flags fm_extent_count", fm_flags=_MAP_FLAGS),
        When.ENTRY,
    ),
    Out(
        Struct(
            "fiemap",
            fm_flags=_MAP_FLAGS,
            fm_extents=Trailing(
                Out(Array(_EXTENT, size=held("fm_extent_count"))), "fm_mapped_extents"
            ),
        )
    ),
)
BLOCK_REQUESTS: dict[str, Type] = {
    "BLKBSZGET BLKIOMIN BLKIOOPT BLKALIGNOFF BLKDISCARDZEROES BLKGETZONESZ BLKGETNRZONES": Out(
        Index
    ),
    "BLKRAGET BLKFRAGET": Out(Offset),
    "BLKSECTGET BLKROTATIONAL": Out(Integer(keep_zero=True, bits=16)),
    "BLKGETDISKSEQ": Out(Offset64),
    "BLKBSZSET": In(Index),
    "BLKDISCARD BLKSECDISCARD BLKZEROOUT": In(Array(Offset64, size=2)),
    "BLKRASET BLKFRASET": Offset,
    "LOOP_SET_BLOCK_SIZE LOOP_SET_DIRECT_IO LOOP_CTL_ADD LOOP_CTL_REMOVE": Offset,
    "BLKPG": In(_PARTITION),
    "LOOP_SET_CAPACITY": Unused,
    "LOOP_CHANGE_FD": Fd,
    "LOOP_GET_STATUS64": Out(_LOOP),
    "LOOP_SET_STATUS64": In(_LOOP),
    "LOOP_CONFIGURE": Naming(
        In(Struct("loop_config", fd=Fd, info=_LOOP)), Shape.DESCRIPTORS, When.INPUT, 1
    ),
    "DM_VERSION DM_LIST_DEVICES DM_DEV_CREATE DM_DEV_REMOVE DM_DEV_RENAME DM_DEV_SUSPEND "
    "DM_DEV_STATUS DM_DEV_WAIT DM_TABLE_LOAD DM_TABLE_CLEAR DM_TABLE_DEPS DM_TABLE_STATUS "
    "DM_LIST_VERSIONS DM_TARGET_MSG": InOut(_MAPPER),
    "FS_IOC_FIEMAP": _EXTENTS,
    "FIBMAP": InOut(Index),
}

_RANGE = Struct("uffdio_range", start=Address)
_FAULT_REQUESTS = Bits(Enum("_UFFDIO_"), bits=64)


def _resolving(name: str, done: str, **members: Type) -> Type:
    """The kernel says in member `done` how far it came."""
    members["mode"] = Flags(f"UFFDIO_{name.upper()}_MODE_")
    given = Struct(f"uffdio_{name}", only="", brief="", **members, **{done: Unused})
    after = Struct(f"uffdio_{name}", only="", brief="", **members, **{done: CountOrErrno})
    return Filled(In(given), Out(after))


_FEATURES = Flags("UFFD_FEATURE_")
_MODES = Flags("UFFDIO_REGISTER_MODE_")
MEMORY_REQUESTS: dict[str, Type] = {
    "UFFDIO_API": InOut(Struct("uffdio_api", api=Hex, features=_FEATURES, ioctls=_FAULT_REQUESTS)),
    "UFFDIO_REGISTER": Filled(
        In(Struct("uffdio_register", only="range mode", range=_RANGE, mode=_MODES)),
        Out(Struct("uffdio_register", range=_RANGE, mode=_MODES, ioctls=_FAULT_REQUESTS)),
    ),
    "UFFDIO_UNREGISTER UFFDIO_WAKE": In(_RANGE),
    "UFFDIO_WRITEPROTECT": In(
        Struct("uffdio_writeprotect", range=_RANGE, mode=Flags("UFFDIO_WRITEPROTECT_MODE_"))
    ),
    "UFFDIO_COPY": _resolving("copy", "copy", dst=Address, src=Address),
    "UFFDIO_MOVE": _resolving("move", "move", dst=Address, src=Address),
    "UFFDIO_ZEROPAGE": _resolving("zeropage", "zeropage", range=_RANGE),
    "UFFDIO_CONTINUE": _resolving("continue", "mapped", range=_RANGE),
    "UFFDIO_POISON": _resolving("poison", "updated", range=_RANGE),
}
