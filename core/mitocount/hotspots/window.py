"""The 4:3 rectangle, either way round, that holds the most figures: exact over all positions."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import EPS_UM, Found, overlaps, rectangle, sides_um, walls_of
from mitocount.hotspots.sweep import sweep

NO_WALLS = np.empty((0, 4))
_CELLS, _MOST_CELLS = 16, 300  # along a window, and along the slide


def best_window(
    xy: np.ndarray,
    weights: np.ndarray,
    taken: Sequence[BaseGeometry],
    *,
    area_um2: float,
    within: BaseGeometry | None = None,
    walls: np.ndarray = NO_WALLS,
    floor: int = 0,
) -> Found | None:
    """None if no window beats `floor`. `walls` are those of `within`, which the window must not leave."""
    sides = sides_um(area_um2)
    if taken:
        if within is None:
            walls = walls_of(shapely.box(*(xy.min(0) - 2 * sides[0]), *(xy.max(0) + 2 * sides[0])))
        walls = np.vstack([walls, *(_solid(shape) for shape in taken)])
    best = None
    for size in (sides, sides[::-1]):
        # The most promising points alone often give a floor that rules out the rest.
        ceilings = _ceilings(xy, weights, size)
        for share in (0.8, 0):
            least = max(floor + 1, int(share * ceilings.max()))
            near = ceilings >= least
            # Against a slanting wall, the figure that stops the window may touch its top and not its side.
            for axes in ([0, 1], [1, 0])[: (2 if len(walls) else 1) * near.any()]:
                turned_walls = walls[:, [*axes, *np.add(axes, 2)]]
                weight, corner = sweep(xy[:, axes], weights, size[axes], turned_walls, floor, near)
                if weight > floor:
                    floor, best = weight, (corner[axes], size)
            if floor + 1 >= least or near.all():
                break
    if best is None:
        return None
    found = rectangle(xy, *best)
    return centred(xy, found, best[1], taken, within) or found


def _ceilings(xy: np.ndarray, weights: np.ndarray, size: np.ndarray) -> np.ndarray:
    """For each point, a weight that no window around it exceeds."""
    if len(xy) < 100:  # sweeping them all is quicker
        return np.full(len(xy), weights.sum())
    step = np.maximum((size + 4 * EPS_UM) / _CELLS, np.ptp(xy, axis=0) / _MOST_CELLS)
    cells = tuple(((xy - xy.min(0)) // step).astype(int).T)
    table = np.zeros(np.max(cells, axis=1) + 1, np.int64)
    np.add.at(table, cells, weights)
    spans = np.ceil((size + 4 * EPS_UM) / step).astype(int) + 1
    table = np.pad(table, np.column_stack([spans, spans]) - 1)
    for combine in (np.add, np.maximum):  # each block of cells, then the best block that holds each cell
        for span in spans:
            table = combine.reduce(sliding_window_view(table, span, axis=0), axis=-1).T.copy()
    return table[cells]


def _solid(shape: BaseGeometry) -> np.ndarray:
    """The walls of a shape's bounding box, with rungs across it so that no window fits inside."""
    left, top, right, bottom = shape.bounds
    steps = np.linspace(top, bottom, int((bottom - top) / 50) + 2)
    rungs = np.column_stack([np.full_like(steps, left), steps, np.full_like(steps, right), steps])
    return np.vstack([walls_of(shape.envelope), rungs, rungs[:, [2, 1, 0, 3]]])


def centred(
    xy: np.ndarray, found: Found, size: np.ndarray, taken: Sequence[BaseGeometry], within: BaseGeometry | None
) -> Found | None:
    """The same figures in the middle of a window, so that none sits on its edge, if there is room."""
    held = xy[found.members]
    moved = rectangle(xy, (held.min(0) + held.max(0) - size) / 2, size)
    fits = (within is None or within.covers(moved.polygon)) and not overlaps(moved.polygon, taken)
    return moved if fits and np.array_equal(moved.members, found.members) else None
