"""Where each 64-bit CPython keeps what a stack needs. The offsets hold for all of a version."""

from typing import NamedTuple

ABSENT = 0xFF  # where 0 is an offset; elsewhere 0 means that the version has no such member
FRAMES_MAX = 3072
OBJECT_MAX = 32768  # bytes of a name or a line table
COMPACT, ASCII = 8, 16  # in the state of a str, above three bits for the width of its characters
KEY_WORDS = 64  # 32 keys of glibc's, or 64 of musl's

# In a C library's `struct pthread`. On Arm that of glibc is found by its robust list, since its
# distance from the thread pointer changes with the release.
X86_64_GLIBC_KEYS, X86_64_GLIBC_ROBUST_LIST, X86_64_MUSL_KEYS = 0x310, 0x2E0, 128
AARCH64_GLIBC_KEYS, AARCH64_GLIBC_ROBUST_LIST, AARCH64_MUSL_KEYS = 0x110, 0xE0, 112
AARCH64_MUSL_THREAD_SIZE = 200


class PythonLayout(NamedTuple):
    """The defaults are those of 3.13."""

    minor: int
    # In a thread's state
    thread_id: int = 152
    frame: int = 72  # the innermost, or the _PyCFrame that leads to it
    frame_in_cframe: int = ABSENT
    previous_cframe: int = 0
    # In a frame
    frame_bytes: int = 72  # as far as these reach
    previous: int = 8
    code: int = 0
    instruction: int = 56  # a number where `bytecode` is 0, else an address
    owner: int = 70  # which tells the frames that only mark a call from C
    is_entry: int = 0  # C called it
    copy_index: int = 0  # in `copies`
    # In a code object
    first_line: int = 68
    file: int = 112
    name: int = 120
    lines: int = 136
    version: int = 92
    copies: int = 0  # of the bytecode, for each thread
    bytecode: int = 200
    # In any object, in a bytes and in a str
    type: int = 8
    length: int = 16
    bytes: int = 32
    state: int = 32
    state_shift: int = 2
    ascii_text: int = 40
    wide_text: int = 56
    frame_object_size: int = 0

    @property
    def type_size(self) -> int:
        """Of a frame or of a code object. No two versions have the same."""
        return self.frame_object_size or self.bytecode


# fmt: off
_3_9 = PythonLayout(
    minor=9, thread_id=176, frame=24,
    frame_bytes=112, previous=24, code=32, instruction=104, owner=0, frame_object_size=368,
    first_line=40, file=104, name=112, lines=120, version=0, bytecode=0,
    ascii_text=48, wide_text=72,
)
_3_11 = PythonLayout(
    minor=11, frame=56, frame_in_cframe=8, previous_cframe=16,
    previous=48, code=32, owner=0, is_entry=68,
    first_line=72, version=0, bytecode=184,
    ascii_text=48, wide_text=72,
)
_3_13_WITHOUT_GIL = PythonLayout(  # the header of every object is 16 bytes longer
    minor=13,
    first_line=84, file=128, name=136, lines=152, version=108, bytecode=216,
    type=24, length=32, bytes=48, state=48, ascii_text=56, wide_text=72,
)
# fmt: on

LAYOUTS = (
    _3_9,
    _3_9._replace(minor=10, instruction=96, frame_object_size=360),
    _3_11,
    PythonLayout(minor=12, thread_id=136, frame=56, frame_in_cframe=0, bytecode=192),
    PythonLayout(minor=13),
    _3_13_WITHOUT_GIL,
    PythonLayout(minor=14, frame_bytes=80, owner=74, bytecode=208),
    _3_13_WITHOUT_GIL._replace(
        minor=14, frame_bytes=80, owner=78, copy_index=72, copies=224, bytecode=232, state_shift=8
    ),
)
