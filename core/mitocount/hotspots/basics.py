"""What the hotspot methods share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

# Edges are inclusive; this absorbs rounding.
EPS_UM = 1e-6
# A weight is one figure in its high bits and its score in the low ones, so sums rank by count, then score.
COUNT_SHIFT = 40


def weigh(scores: np.ndarray) -> np.ndarray:
    scale = 1e5 / max(1.0, np.abs(scores).max(initial=0))
    return (1 << COUNT_SHIFT) + np.rint(scores * scale).astype(np.int64)


def count_of(weight: np.ndarray) -> np.ndarray:
    return (weight + (1 << COUNT_SHIFT - 1)) >> COUNT_SHIFT


@dataclass(frozen=True)
class Found:
    polygon: BaseGeometry
    members: np.ndarray  # indices of the figures in it
    ceiling: int = 0  # where the search was cut short, the most that any hotspot could hold


class Finder(Protocol):
    def __call__(self, xy: np.ndarray, weights: np.ndarray, taken: Sequence[BaseGeometry]) -> Found | None:
        """The best hotspot that overlaps none of `taken`. The points come sorted by x, then y."""


def sides_um(area_um2: float) -> np.ndarray:
    """Width and height of the landscape 4:3 rectangle of this area."""
    return np.sqrt(area_um2 / 12) * np.array([4.0, 3.0])


def holds_area(piece: BaseGeometry, area_um2: float) -> bool:
    return bool(piece.area >= area_um2 * (1 - 1e-6))


def rectangle(xy: np.ndarray, corner: np.ndarray, size: np.ndarray) -> Found:
    inside = ((xy >= corner - 2 * EPS_UM) & (xy <= corner + size + 2 * EPS_UM)).all(1)
    return Found(shapely.box(*corner, *(corner + size)), np.flatnonzero(inside))


def overlaps(polygon: BaseGeometry, taken: Sequence[BaseGeometry]) -> bool:
    """Touching is no overlap."""
    return any(polygon.intersects(other) and polygon.intersection(other).area > 0.1 for other in taken)


def walls_of(area: BaseGeometry) -> np.ndarray:
    """Every edge as x0, y0, x1, y1, with the inside on the same hand."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    return np.hstack([xy[:-1], xy[1:]])[ring[:-1] == ring[1:]]


def grouped(xy: np.ndarray, size: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The windows at multiples of `step` that hold points.

    Returns their corners, the indices of their points window by window, and where each window's begin.
    """
    first = np.ceil((xy - size - EPS_UM) / step).astype(np.int64)
    last = np.floor((xy + EPS_UM) / step).astype(np.int64)
    spans = last - first + 1
    index = np.repeat(np.arange(len(xy)), spans.prod(1))
    nth = np.arange(len(index)) - np.repeat(np.cumsum(spans.prod(1)) - spans.prod(1), spans.prod(1))
    cells = first[index] + np.column_stack(np.divmod(nth, spans[index, 1]))
    order = np.lexsort(cells.T)
    cells = cells[order]
    starts = np.flatnonzero(np.r_[True, (cells[1:] != cells[:-1]).any(1)])
    return cells[starts] * step, index[order], starts
