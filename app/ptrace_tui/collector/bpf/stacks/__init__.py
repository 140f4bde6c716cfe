"""Stacks for -k: from the kernel's snapshots to named frames."""
