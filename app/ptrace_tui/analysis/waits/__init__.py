"""What calls wait for, and on whom."""
