"""A file for each `type` of format/kinds.py, whose `decode` gives a row's values."""
