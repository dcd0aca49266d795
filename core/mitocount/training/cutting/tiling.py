"""A documented name of `mitocount.datasets.tiling`."""

from mitocount.datasets.tiling import Cutting

__all__ = ["Cutting"]
