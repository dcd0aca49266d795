"""A documented name of `mitocount.datasets.making`."""

from mitocount.datasets.making import make_dataset

__all__ = ["make_dataset"]
