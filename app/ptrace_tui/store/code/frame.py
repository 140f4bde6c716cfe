"""One frame of a stack."""

import os
from typing import Any, NamedTuple

from ptrace_tui.escape import printable, unicode
from ptrace_tui.format.stacks import JAVA, JAVASCRIPT, NATIVE, PYTHON

_INTERPRETED = PYTHON, JAVASCRIPT, JAVA
_USUAL_FILES = b"__init__.py", b"__main__.py", b"index.js", b"mod.rs"


class StackFrame(NamedTuple):
    symbol: bytes  # empty if there is none
    module: bytes
    file: bytes  # empty if unknown
    line: int  # 0 if unknown
    offset: int  # 0 if the line is known, and in the kernel
    inlined: bool
    language: str = NATIVE

    @property
    def name(self) -> str:
        """The symbol, else module+offset. Safe to show, as are `place` and `text`."""
        if self.inlined and not self.symbol:
            return "?"
        return printable(self.symbol or os.path.basename(self.module) + self._plus_offset)

    @property
    def function(self) -> str:
        """As `name`, but alike for all of a module's code that has no symbol."""
        return printable(self.symbol or b"[%s]" % os.path.basename(self.module).strip(b"[]"))

    @property
    def in_kernel(self) -> bool:
        return self.module.startswith(b"[") and not self.offset and not self.file

    @property
    def interpreted(self) -> bool:
        """Its `module` is then that of the runtime which ran it."""
        return self.language in _INTERPRETED

    @property
    def _plus_offset(self) -> bytes:
        return b"+%#x" % self.offset if self.offset else b""

    @property
    def place(self) -> str:
        """The source line, else the module, or the language of code that is in none."""
        if self.file:
            return printable(self.file) + (f":{self.line}" if self.line else "")
        if self.interpreted:
            return self.language
        return printable(self.module + (self._plus_offset if self.symbol else b""))

    @property
    def short_file(self) -> str:
        """Its name, and its directory's too if every package has a file of that name."""
        parts = self.file.rsplit(b"/", 2)
        return printable(b"/".join(parts[-2:] if parts[-1] in _USUAL_FILES else parts[-1:]))

    @property
    def text(self) -> str:
        return f"{self.name}{' [inlined]' if self.inlined else ''} ({self.place})"

    def json(self) -> dict[str, Any]:
        return {
            "symbol": unicode(self.symbol) or None,
            "module": unicode(self.module),
            "file": unicode(self.file) or None,
            "line": self.line or None,
            "offset": self.offset or None,
            "inlined": self.inlined,
            "language": self.language,
        }
