"""The field around a point that a person chose."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.hotspots.basics import holds_area, sides_um


def fields_around(centre_um: tuple[float, float], piece: BaseGeometry, area_um2: float) -> list[BaseGeometry]:
    """The 4:3 window, both ways round, scaled until it holds the area. A small piece is taken whole."""
    if not holds_area(piece, area_um2):
        return [piece]
    halves = sides_um(area_um2) / 2
    return [_scaled(np.array(centre_um), each, piece, area_um2) for each in (halves, halves[::-1])]


def _scaled(centre: np.ndarray, halves: np.ndarray, piece: BaseGeometry, area_um2: float) -> BaseGeometry:
    def window(scale: float) -> BaseGeometry:
        return shapely.box(*(centre - scale * halves), *(centre + scale * halves))

    def is_enough(scale: float) -> bool:
        return holds_area(shapely.clip_by_rect(piece, *window(scale).bounds), area_um2)

    low = high = 1.0
    while not is_enough(high) and not window(high).covers(piece.envelope):
        low, high = high, high * 2
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    # The figure that stopped a runner-up's window lies on its very edge.
    return window(high + 1e-5)
