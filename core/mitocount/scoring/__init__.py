"""Schemes, and the score that a count earns."""
