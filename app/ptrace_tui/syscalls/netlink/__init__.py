"""What the bodies of netlink messages hold. It is imported when the first is decoded."""
