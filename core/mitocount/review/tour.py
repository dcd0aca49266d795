"""A path across the hotspot at high power, on which a reviewer looks for missed figures."""

import numpy as np
import shapely

from mitocount.annotations.regions import tumor_tissue
from mitocount.results.result import Result

VIEW_UM = (400.0, 300.0)


def tour_px(result: Result) -> list[list[float]]:
    """The centres of views that cover the hotspot's tumour, row by row and back, as a stage is moved."""
    tumor_px = tumor_tissue(result.slide.name, result.tissue_px, result.region.outline)
    area = shapely.clip_by_rect(tumor_px, *result.hotspot.polygon_px.buffer(1).bounds)
    if area.is_empty:
        return []
    low, high = np.reshape(area.bounds, (2, 2))
    counts = np.ceil((high - low) * result.pixel_size.um / VIEW_UM).astype(int)
    step = (high - low) / counts
    cells = np.array(
        [(c, row) for row in range(counts[1]) for c in range(counts[0])[:: -1 if row % 2 else 1]]
    )
    views = shapely.box(*(low + cells * step).T, *(low + (cells + 1) * step).T)
    shown = shapely.intersects(area, views) & shapely.intersects(result.hotspot.polygon_px, views)
    return (low + (cells[shown] + 0.5) * step).round().tolist()
