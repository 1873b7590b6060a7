"""Benchmarks that anyone can rerun. docs/benchmarks.md has the commands and the figures."""
