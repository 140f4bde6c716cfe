"""Printing where every thread stands."""
