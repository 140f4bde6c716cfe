"""The critical path: what a run, a call or a request waited for, and for how long."""
