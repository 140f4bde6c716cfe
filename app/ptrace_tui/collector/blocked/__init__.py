"""The calls that have not returned, and what they wait for."""
