"""Following every connection of a session, and keeping its requests as a table."""
