"""Running totals and distributions over rows."""
