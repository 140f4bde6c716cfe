"""Function probes: placing them, and following the processes that they are in."""
