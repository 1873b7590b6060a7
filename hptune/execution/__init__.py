"""Objectives, the worker processes that run them, and where those live."""
