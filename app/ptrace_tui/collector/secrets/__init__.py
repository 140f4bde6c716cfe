"""Masking secrets before they reach the session."""
