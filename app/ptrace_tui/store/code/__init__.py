"""The code that stacks name: its frames, whose they are, and its source."""
