"""Counting many slides, on this machine or on a Dask cluster."""

from mitocount_bridge.batch.running import Batch, run_batch

__all__ = ["Batch", "run_batch"]
