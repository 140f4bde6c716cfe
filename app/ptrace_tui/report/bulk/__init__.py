"""Printing many syscalls at once, an argument at a time."""
