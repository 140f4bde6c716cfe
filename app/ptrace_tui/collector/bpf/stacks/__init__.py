"""Stacks for -k and --sample: from the kernel's snapshots to named frames."""
