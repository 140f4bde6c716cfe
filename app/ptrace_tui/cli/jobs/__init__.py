"""Doing what the settings ask. Here alone, the recording side meets the reading side."""
