"""What the overview says. Nothing here draws."""
