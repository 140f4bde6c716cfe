"""Stacks as they are stored: resolved frames, never the memory that they were read from."""

from dataclasses import dataclass
from typing import ClassVar

from ptrace_tui.format.records import Id

LOST_TAG = 0xFFFFFFFF  # as a row's tag: there was no room for its snapshot
FIRST_SLEEPING_TAG = 0xFF000000  # from here on, of calls that were blocked before an attach
KERNEL = b"[kernel]"  # as a module; a loadable one is `[ext4]`
NATIVE, GO, PYTHON, JAVASCRIPT, JAVA = "native", "go", "python", "javascript", "java"  # languages
LANGUAGES = NATIVE, GO, PYTHON, JAVASCRIPT, JAVA


@dataclass(frozen=True, slots=True)
class FrameRecord:
    KIND: ClassVar[str] = "frames"
    id: int
    symbol: bytes  # demangled; empty if no symbol holds the address
    module: bytes  # a path, or a name in brackets
    offset: Id  # in the module's file, or the address if there is none; 0 if the line is known
    file: bytes  # empty if unknown
    line: int  # 0 if unknown
    inlined: bool  # its code is part of the next frame's
    language: str = NATIVE  # the `module` of Python, JavaScript or Java is that of its runtime


@dataclass(frozen=True, slots=True)
class SourceRecord:
    """What a source file held, if that is what its frames were made from."""

    KIND: ClassVar[str] = "sources"
    file: bytes  # as frames give it
    size: int
    digest: bytes  # SHA-256


@dataclass(frozen=True, slots=True)
class StackRecord:
    """Written after its frames."""

    KIND: ClassVar[str] = "stacks"
    id: int  # from 1
    frames: bytes  # their ids, innermost first, as little-endian 32-bit numbers
    complete: bool  # the outermost frame was reached


@dataclass(frozen=True, slots=True)
class StackLinks:
    """Which stack each of some tags stands for. Written after those stacks."""

    KIND: ClassVar[str] = "stacktag"
    steps: bytes  # rising tags, each as the step from the one before; 32-bit, little-endian
    stacks: bytes  # as many ids
