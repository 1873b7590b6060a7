"""This folder goes on PYTHONPATH for a trial's processes."""
