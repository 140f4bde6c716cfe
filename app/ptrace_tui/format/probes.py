"""What a probe's rows mean. A row's `number` is the id of one of these records."""

import json
from dataclasses import dataclass
from typing import ClassVar, NamedTuple


class ValueShape(NamedTuple):
    """How to show one value that a probe copied."""

    name: str
    style: str  # signed, unsigned, hex, bool, float or string; anything else has no value
    bits: int = 64
    shift: int = 0  # of a bit field
    constants: tuple[tuple[int, str], ...] = ()  # of an enum


@dataclass(frozen=True, slots=True)
class Probe:
    """One probed place. It is written before its first row."""

    KIND: ClassVar[str] = "probes"
    id: int
    name: str
    spec: str
    place: str
    shapes: str  # JSON: a list of Shape, the result's first; a field's `arg` counts from the next


def encode_shapes(result: ValueShape, arguments: list[ValueShape]) -> str:
    return json.dumps([result, *arguments])


def decode_shapes(text: str) -> list[ValueShape]:
    """Empty if the text is damaged."""
    try:
        shapes = [
            ValueShape(
                str(name),
                str(style),
                int(bits),
                int(shift),
                tuple((int(v), str(n)) for v, n in names),
            )
            for name, style, bits, shift, names, *_ in json.loads(text)
        ]
    except (ValueError, TypeError, OverflowError, RecursionError):
        return []
    return shapes if all(0 < s.bits <= 64 and 0 <= s.shift < 64 for s in shapes) else []
