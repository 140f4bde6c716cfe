"""Reading another process's memory."""

import ctypes
import mmap

from ptrace_tui.system.procfs import living_thread

_read = ctypes.CDLL(None).process_vm_readv

READ_MAX = 8192

_buffer = ctypes.create_string_buffer(READ_MAX)
_view = memoryview(_buffer)
_local = (ctypes.c_size_t * 2)(ctypes.addressof(_buffer), READ_MAX)
_remote = (ctypes.c_size_t * 2)()
_ONE, _NO_FLAGS = ctypes.c_ulong(1), ctypes.c_ulong(0)


def read_bytes(tid: int, address: int, size: int) -> bytes | None:
    """All `size` bytes, up to READ_MAX, or None. For one thread of ours: the buffer is shared.

    /proc/PID/mem would not do: it reads through PROT_NONE, where the call itself gets EFAULT.
    """
    _remote[0], _remote[1] = address, size
    if size and _read(tid, _local, _ONE, _remote, _ONE, _NO_FLAGS) != size:
        return None
    return _view[:size].tobytes()


def read_number(tid: int, address: int, size: int, *, signed: bool = False) -> int | None:
    data = read_bytes(tid, address, size)
    return None if data is None else int.from_bytes(data, "little", signed=signed)


def read_string(tid: int, address: int, limit: int) -> bytes | None:
    """A C string without its NUL, or its first `limit` bytes. The page after it is not touched."""
    text = b""
    while len(text) < limit:
        at = address + len(text)
        size = min(mmap.PAGESIZE - at % mmap.PAGESIZE, limit - len(text), READ_MAX)
        if (data := read_bytes(tid, at, size)) is None:
            return None
        data, end, _ = data.partition(b"\0")
        text += data
        if end:
            break
    return text


def read_memory(pid: int, address: int, size: int) -> bytes:
    """Exactly so many bytes, or none: of any size, and through a living thread."""
    data = ctypes.create_string_buffer(size)
    local = (ctypes.c_size_t * 2)(ctypes.addressof(data), size)
    remote = (ctypes.c_size_t * 2)(address, size)
    whole = _read(living_thread(pid), local, _ONE, remote, _ONE, _NO_FLAGS) == size
    return data.raw if whole else b""
