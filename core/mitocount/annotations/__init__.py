"""Annotations and their file formats."""
