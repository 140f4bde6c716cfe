"""What each action does: a method for each id in the table of actions, a file for each group."""
