"""A command's metrics, from its output or its files. `reader.py` is the place to start."""
