"""A documented name of `mitocount.datasets.cutting`."""

from mitocount.datasets.cutting import Cutting

__all__ = ["Cutting"]
