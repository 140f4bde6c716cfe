"""Following descriptors from their making to their closing, for the rule on leaks."""
