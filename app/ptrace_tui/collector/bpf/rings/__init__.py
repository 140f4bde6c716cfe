"""The perf rings, and emptying them."""
