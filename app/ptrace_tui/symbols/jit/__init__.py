"""Naming the code that a runtime generates."""
