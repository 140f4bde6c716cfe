"""Where every thread stands: at a snapshot, or at the end of a trace."""
