"""The session that `--demo` opens. scripts/record-demo makes it."""

from pathlib import Path

DEMO_SESSION = Path(__file__).resolve().parent.parent / "demo.ptui"
