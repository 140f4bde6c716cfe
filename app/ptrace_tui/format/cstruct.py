"""The Python twin of a struct of bpf/. The compiler is made to check that the two agree."""

import struct

import numpy as np


class CStruct:
    """`members` lists `CODE NAME`, with the codes of the `struct` module and the names of C.

    A gap (`8x`) may go without a name. With `whole` false, the C struct may go on past them.
    """

    def __init__(self, name: str, members: str, *, whole: bool = True) -> None:
        self.name, self._whole = name, whole
        self.offsets: dict[str, int] = {}
        self._codes: dict[str, str] = {}
        layout = "<"
        for entry in members.split(","):
            code, _, member = entry.strip().partition(" ")
            if member:
                self.offsets[member], self._codes[member] = struct.calcsize(layout), code
            layout += code
        packer = struct.Struct(layout)
        self.size, self.pack = packer.size, packer.pack
        self.unpack_from, self.iter_unpack = packer.unpack_from, packer.iter_unpack

    def pack_from(self, source: object) -> bytes:
        """Each member from the attribute of its name."""
        return self.pack(*(getattr(source, member) for member in self.offsets))

    def dtype(self) -> np.dtype[np.void]:
        """For a struct of numbers. `head.kind` is named `kind`, and `args[0]` is `arg0`."""
        names = [m.removeprefix("head.").replace("s[", "").rstrip("]") for m in self.offsets]
        formats = [np.dtype(code).str for code in self._codes.values()]
        offsets = list(self.offsets.values())
        return np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size}
        )

    def assertions(self) -> str:
        """In C, on one line."""
        kind = f"struct {self.name}"
        facts = [f"sizeof({kind}) {'==' if self._whole else '>='} {self.size}"]
        for member, code in self._codes.items():
            facts.append(f"__builtin_offsetof({kind}, {member}) == {self.offsets[member]}")
            facts.append(f"sizeof((({kind} *)0)->{member}) == {struct.calcsize(code)}")
        message = f"{kind} differs from its twin in collector/bpf/layouts.py"
        return " ".join(f'_Static_assert({fact}, "{message}");' for fact in facts)
