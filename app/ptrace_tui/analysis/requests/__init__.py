"""What went over sockets and pipes, as requests and their replies."""
