"""From annotated slides to a dataset."""
