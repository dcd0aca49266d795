"""Stathonikos et al.'s stepped window search."""

from collections.abc import Sequence

import numpy as np
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import Found, grouped, overlaps, rectangle, sides_um


def best_grid_window(
    xy: np.ndarray, weights: np.ndarray, taken: Sequence[BaseGeometry], *, area_um2: float, overlap: float
) -> Found | None:
    size = sides_um(area_um2)
    corners, members, starts = grouped(xy, size, size * (1 - overlap))
    sums = np.add.reduceat(weights[members], starts)
    # The grid starts at the slide's origin, unless there are points before it.
    on_grid = np.flatnonzero(((corners >= 0) | (xy.min(0) < 0)).all(1))
    for window in on_grid[np.argsort(-sums[on_grid], kind="stable")]:
        found = rectangle(xy, corners[window], size)
        if not overlaps(found.polygon, taken):
            return found
    return None
