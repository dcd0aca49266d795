"""QuPath projects as the source of datasets, and as the place where they are reviewed."""
