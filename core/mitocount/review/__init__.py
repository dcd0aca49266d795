"""Guided review: bounds, verdicts, and keeping QuPath's objects in step."""
