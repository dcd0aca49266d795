"""A path across the hotspot at high power, on which a reviewer looks for missed figures."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.results.countable import countable
from mitocount.results.result import Result

VIEW_UM = (400.0, 300.0)


def counted_px(result: Result) -> BaseGeometry:
    """The tumour that the hotspot counts."""
    search = countable(result, result.region.outline, result.scheme, result.search).search
    hotspot, pixel_size = result.hotspot, result.pixel_size
    points_um = np.reshape(hotspot.points_px, (-1, 2)) * pixel_size.um
    return pixel_size.to_px(search.tumor_in(pixel_size.to_um(hotspot.polygon_px), points_um))


def tour_px(result: Result) -> list[list[float]]:
    """The centres of views that cover the hotspot's tumour, row by row and back, as a stage is moved."""
    area = counted_px(result)
    if not area.area:
        return []
    low, high = np.reshape(area.bounds, (2, 2))
    counts = np.ceil((high - low) * result.pixel_size.um / VIEW_UM).astype(int)
    step = (high - low) / counts
    cells = np.array(
        [(c, row) for row in range(counts[1]) for c in range(counts[0])[:: -1 if row % 2 else 1]]
    )
    views = shapely.box(*(low + cells * step).T, *(low + (cells + 1) * step).T)
    shown = shapely.intersects(area, views)
    return (low + (cells[shown] + 0.5) * step).round().tolist()
