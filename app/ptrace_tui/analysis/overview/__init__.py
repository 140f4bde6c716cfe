"""What the overview needs beyond the answers."""
