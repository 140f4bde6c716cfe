"""The values that options take. Each raises ValueError, with the remedy."""

import argparse
import re
from collections.abc import Callable
from typing import TypeVar

from ptrace_tui.units import parse_size

T = TypeVar("T")

MAX_STRING_LIMIT = 4096
MAX_SAMPLE_RATE = 10_000


def checked(parse: Callable[[str], T]) -> Callable[[str], T]:
    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def word_list(text: str) -> list[str]:
    if words := re.findall(r"[^\s,]+", text):
        return words
    raise ValueError("the list is empty")


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9][0-9_,]{0,17}", text.strip()) or not text.strip(" 0_,"):
        raise ValueError(f"{text!r} is not a whole number above 0")
    return int(re.sub("[_,]", "", text))


def count_or_zero(text: str) -> int:
    if not re.fullmatch(r"[0-9][0-9_,]{0,17}", text.strip()):
        raise ValueError(f"{text!r} is not a whole number; 0 means no end")
    return int(re.sub("[_,]", "", text))


def rate(text: str) -> int:
    if (hertz := count(text.lower().removesuffix("hz"))) > MAX_SAMPLE_RATE:
        raise ValueError(f"at most {MAX_SAMPLE_RATE} samples a second can be taken")
    return hertz


def variable(text: str) -> str:
    if not text.partition("=")[0]:
        raise ValueError("write NAME=VALUE to set a variable, or NAME to remove it")
    return text


def call_graph(text: str) -> str:
    if not re.fullmatch(r"(fp|dwarf|lbr)(,[\w.,]+)?", text):
        raise ValueError(f"{text!r} is no way to unwind; write --call-graph dwarf, or just -k")
    return text


def id_list(text: str) -> list[int]:
    return [count(word) for word in word_list(text)]


def cpu_list(text: str) -> list[int]:
    spans = [re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", word) for word in word_list(text)]
    cpus = [cpu for s in spans if s for cpu in range(int(s[1]), int(s[2] or s[1]) + 1)]
    if not all(spans) or not cpus:
        raise ValueError(f"{text!r} is not a list of CPUs; write it like 0,2-3")
    return cpus


def string_limit(text: str) -> int:
    if (size := parse_size(text)) > MAX_STRING_LIMIT:
        raise ValueError(f"at most {MAX_STRING_LIMIT} bytes of a buffer can be recorded")
    return size


def ring_bytes(text: str) -> int:
    """A bare number counts pages. The kernel takes powers of two, so it is rounded up."""
    import mmap

    size = count(text) * mmap.PAGESIZE if text.strip().isdigit() else parse_size(text)
    if not 0 < size <= 1 << 30:
        raise ValueError("a buffer takes from one page to 1G")
    return max(1 << (size - 1).bit_length(), mmap.PAGESIZE)


def max_size(text: str) -> int:
    if (size := parse_size(text)) < 64 << 10:
        raise ValueError("a session needs at least 64K")
    return size
