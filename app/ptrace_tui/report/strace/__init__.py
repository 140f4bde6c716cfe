"""Rows as strace prints them."""
