"""What an objective is: a function or a command, and how its results are read."""
