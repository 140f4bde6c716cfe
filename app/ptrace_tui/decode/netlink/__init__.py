"""Decoding netlink. Its tables are large, so it is imported when a message is first met."""
