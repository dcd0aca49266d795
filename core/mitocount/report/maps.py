"""Maps of a result, in µm: the region, what was left out, the hotspot and the density."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.regions import tumor_tissue
from mitocount.base.geometry import only_areas
from mitocount.base.pages import data_url
from mitocount.figures.figure import positions_px
from mitocount.results.countable import FLAW_WORDS
from mitocount.results.result import Result

_MARGIN = 0.04
_DENSITY_CELL_UM, _MOST_DENSITY_CELLS = 50, 2000
_DENSITY_BLUR_UM = 250
_LEAST_DENSITY_PX = 300  # or printers show its cells
_FLAW_COLOURS = {"blur": "#444", "ink": "#00a651", "fold": "#ff8c00", "unread": "#00c8d7"}


def map_box_um(result: Result) -> np.ndarray:
    """The x, y, width and height of the part of the slide that holds the region."""
    shown_px = shapely.GeometryCollection([_tumor_px(result), result.hotspot.polygon_px])
    low, high = np.reshape(shown_px.bounds, (2, 2)) * result.pixel_size.um
    margin = _MARGIN * (high - low).max() + 8
    low, high = (
        np.maximum(low - margin, 0),
        np.minimum(high + margin, result.pixel_size.um * result.slide.size_px),
    )
    return np.r_[low, high - low]


def density_of(result: Result) -> tuple[bytes, np.ndarray, float]:
    """A see-through PNG, its box, and the density per mm² of its strongest colour."""
    box_um, scheme = map_box_um(result), result.scheme
    counted = (
        each for each in result.figures if (each.is_confirmed if result.is_signed else each.is_counted)
    )
    cell_um = max(_DENSITY_CELL_UM, box_um[2:].max() / _MOST_DENSITY_CELLS)
    cells = np.ceil(box_um[2:] / cell_um).astype(int)
    xy_um = positions_px(counted) * result.pixel_size.um - box_um[:2]
    counts = np.histogramdd(xy_um, cells, [(0, box_um[2]), (0, box_um[3])])[0].T
    density = cv2.GaussianBlur(counts, (0, 0), _DENSITY_BLUR_UM / cell_um, borderType=cv2.BORDER_CONSTANT)
    density *= 1e6 / (box_um[2:] / cells).prod()
    # So that a quiet slide does not glow.
    peak = max(float(density.max()), scheme.least_counts[-1] / scheme.area_mm2)
    density = cv2.resize(density, (cells * max(1, _LEAST_DENSITY_PX // cells.max())).tolist())
    level = (255 * density / peak).astype(np.uint8)
    colours = cv2.applyColorMap(255 - level, cv2.COLORMAP_AUTUMN)
    png = cv2.imencode(".png", np.dstack([colours, (level * 0.8).astype(np.uint8)]))[1].tobytes()
    return png, box_um, peak


def maps_of(result: Result) -> dict[str, Any]:
    """What the templates draw."""
    density, box_um, peak = density_of(result)
    tumor_px, counted = _tumor_px(result), set(result.hotspot.figure_ids)

    def path(area_px: BaseGeometry) -> str:
        return _svg_path(result.pixel_size.to_um(area_px), box_um[2:].max() / 1500)

    left_out = [
        (FLAW_WORDS[cause], _FLAW_COLOURS[cause], path(only_areas(tumor_px.intersection(area_px))))
        for cause, area_px in result.left_out_px.items()
    ]
    dots_px = positions_px(each for each in result.figures if each.id in counted)
    return {
        "box": box_um.round(1).tolist(),
        "density": data_url("image/png", density),
        "peak": peak,
        "bar_um": next((um for um in (5000, 2000, 1000, 500, 200, 100, 50) if um < box_um[2] / 4), 10),
        "region": path(tumor_px),
        "left_out": [each for each in left_out if each[2]],
        "hotspot": path(result.hotspot.polygon_px),
        "others": [path(each.polygon_px) for each in result.runners_up if each.count],
        "dots": (dots_px * result.pixel_size.um).round().tolist(),
    }


def _tumor_px(result: Result) -> BaseGeometry:
    return tumor_tissue(result.slide.name, result.tissue_px, result.region.outline)


def _svg_path(area_um: BaseGeometry, tolerance_um: float) -> str:
    rings = shapely.get_rings(
        shapely.get_parts(shapely.simplify(area_um, tolerance_um, preserve_topology=False))
    )
    return "".join(f"M{_pairs(shapely.get_coordinates(ring).tolist())}Z" for ring in rings)


def _pairs(points: Sequence[Sequence[float]]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
