"""Finding who is at the other end of a blocked call, without disturbing either."""
