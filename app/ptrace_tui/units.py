"""Sizes and durations, as people type and read them."""

import re

_AMOUNT = re.compile(r"\s*(\d+(?:_\d+)*\.?\d*|\.\d+)\s*([a-zµμ]*)\s*", re.IGNORECASE)

_BYTES = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    letter + suffix: 1024**power
    for power, letter in enumerate("kmgt", 1)
    for suffix in ("", "b", "ib")
}
_NANOSECONDS = {
    name: scale
    for names, scale in (
        ("ns nsec", 1),
        ("us µs μs usec", 10**3),
        ("ms msec", 10**6),
        ("s sec secs second seconds", 10**9),
        ("m min mins minute minutes", 60 * 10**9),
        ("h hr hour hours", 3600 * 10**9),
    )
    for name in names.split()
}
_LARGEST = 2**62


def _scaled(text: str, units: dict[str, int], default: str) -> int | None:
    match = _AMOUNT.fullmatch(text)
    scale = units.get(match[2].lower() or default) if match else None
    if not match or scale is None or float(match[1]) * scale > _LARGEST:
        return None
    return round(float(match[1]) * scale)


def parse_size(text: str) -> int:
    """Bytes from `4096`, `64k`, `1.5 GB` or `8MiB`. Every multiple is a power of 1024."""
    size = _scaled(text, _BYTES, "")
    if size is None:
        raise ValueError(f"{text!r} is not a size; write it like 4096, 64K or 1.5G")
    return size


def parse_duration(text: str, default_unit: str = "s") -> int:
    """Nanoseconds from `250us`, `1.5 s` or `1m30s`. A bare number is in `default_unit`."""
    parts = re.findall(r"[\d._]+[^\d._]*|.+", text.strip(), re.DOTALL)
    amounts = [_scaled(p, _NANOSECONDS, default_unit if len(parts) == 1 else "?") for p in parts]
    if not amounts or None in amounts:
        raise ValueError(f"{text!r} is not a duration; write it like 250us, 10ms, 5s or 1m30s")
    return sum(amount or 0 for amount in amounts)


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def format_duration(ns: float) -> str:
    """About three significant digits, in the unit that suits."""
    if ns >= 60e9:
        minutes, seconds = divmod(round(ns / 1e9), 60)
        return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= scale:
            value = ns / scale
            return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"
    return f"{ns:.0f} ns"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
