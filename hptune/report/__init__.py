"""Importance, advice and the HTML pages."""
