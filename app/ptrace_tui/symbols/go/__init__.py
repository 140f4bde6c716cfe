"""Go's own tables, which its runtime needs and so no stripping removes."""
