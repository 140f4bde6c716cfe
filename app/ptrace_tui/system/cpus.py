"""The machine's processors."""

import os
from pathlib import Path


def cpus_that_are(state: str) -> list[int]:
    """`state` is `online` or `possible`."""
    text = Path("/sys/devices/system/cpu", state).read_text()
    spans = (span.partition("-") for span in text.strip().split(","))
    return [cpu for first, _, last in spans for cpu in range(int(first), int(last or first) + 1)]


def every_core() -> int:
    return len(os.sched_getaffinity(0))
