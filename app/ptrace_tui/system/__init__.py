"""The running system: raw calls, /proc and the other things that the kernel tells."""
