"""What Python callers use: `run`, `Study`, `SearchCV`, and results that a notebook can display."""
