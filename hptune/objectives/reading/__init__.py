"""A command's metrics, from its output or its files. `attempt.py` is the place to start."""
