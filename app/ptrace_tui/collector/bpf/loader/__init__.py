"""Compiling the programs with bcc, and loading them and their maps."""
