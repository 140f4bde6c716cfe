"""Choosing the processes to attach to, when the command line names none."""
