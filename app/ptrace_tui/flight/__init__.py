"""The flight recorder: holding the recent past, and saving it when a trigger fires."""
