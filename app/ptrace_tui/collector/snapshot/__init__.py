"""--snapshot: one look at every thread, with no tracer."""
