"""Protocols: from the bytes that were recorded of a connection to its requests and replies."""
