"""CPython's frames: finding them, naming them, and their place among the native ones."""
