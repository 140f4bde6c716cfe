"""What the second and third argument of futex say about a wait."""

COMMAND, PRIVATE = 0x7F, 0x80  # masks of the operation
WAIT, WAIT_BITSET = 0, 9
PI_LOCKS = 6, 13  # FUTEX_LOCK_PI and FUTEX_LOCK_PI2
WAITS = WAIT, WAIT_BITSET, *PI_LOCKS
CONTENDED = 2  # the word of a mutex for which somebody waits, in glibc, Rust, Go and others
