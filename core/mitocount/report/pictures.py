"""The pictures in a slide's report."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.figures.figure import Figure
from mitocount.slides.pictures import THUMBNAIL_UM, jpeg
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import OVERVIEW_MPP

_THUMBNAIL_PX = 160
_MAP_PX = 1200
_DENSITY_CELL_UM = 50
_DENSITY_BLUR_UM = 250


def thumbnail(source: PixelSource, figure: Figure) -> bytes:
    corner_um = source.pixel_size.um * (figure.x_px, figure.y_px) - THUMBNAIL_UM / 2
    return jpeg(source.read(corner_um, (_THUMBNAIL_PX,) * 2, THUMBNAIL_UM / _THUMBNAIL_PX))


def overview_part(source: PixelSource, around_um: BaseGeometry) -> tuple[bytes, np.ndarray]:
    """The part of the overview around a shape, and its x, y, width and height in µm."""
    low, high = np.reshape(around_um.bounds, (2, 2)) / OVERVIEW_MPP
    margin = 0.04 * (high - low).max() + 1
    low = np.maximum(low - margin, 0).astype(int)
    part = source.overview[low[1] : int(high[1] + margin), low[0] : int(high[0] + margin)]
    size = np.array(part.shape[1::-1])
    shown = np.ceil(size * min(1, _MAP_PX / size.max())).astype(int).tolist()
    return jpeg(cv2.resize(part, shown, interpolation=cv2.INTER_AREA)), np.r_[low, size] * OVERVIEW_MPP


def density_map(xy_um: np.ndarray, box_um: np.ndarray, least_peak: float) -> tuple[bytes, float]:
    """A see-through PNG, and the density per mm² of its strongest colour."""
    cells = np.ceil(box_um[2:] / _DENSITY_CELL_UM).astype(int)
    counts = np.histogramdd(xy_um - box_um[:2], cells, [(0, box_um[2]), (0, box_um[3])])[0].T
    density = cv2.GaussianBlur(
        counts, (0, 0), _DENSITY_BLUR_UM / _DENSITY_CELL_UM, borderType=cv2.BORDER_CONSTANT
    )
    density *= 1e6 / (box_um[2:] / cells).prod()
    peak = max(float(density.max()), least_peak)  # so that a quiet slide does not glow
    level = (255 * density / peak).astype(np.uint8)
    colours = cv2.applyColorMap(255 - level, cv2.COLORMAP_AUTUMN)
    return cv2.imencode(".png", np.dstack([colours, (level * 0.8).astype(np.uint8)]))[1].tobytes(), peak


def svg_path(area_um: BaseGeometry, tolerance_um: float) -> str:
    rings = shapely.get_rings(
        shapely.get_parts(shapely.simplify(area_um, tolerance_um, preserve_topology=False))
    )
    return "".join(f"M{_pairs(shapely.get_coordinates(ring).tolist())}Z" for ring in rings)


def _pairs(points: Sequence[Sequence[float]]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
