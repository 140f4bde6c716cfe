"""Turning a log of strace into a session."""
