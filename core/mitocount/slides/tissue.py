"""Finding the tissue on an overview of the slide."""

from typing import NamedTuple

import contourpy
import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.base.frames import UM2_PER_MM2, PixelSize
from mitocount.base.geometry import only_areas, valid_area
from mitocount.slides import marks
from mitocount.slides.source import PixelSource
from mitocount.slides.stain import check_brightfield, check_h_and_e, glass_color, stained

OVERVIEW_MPP = 8.0
MAX_SIDE_MM = 100
# Gaps up to this size (fat cells, small lumina, cracks) are part of the tumour, as they are by eye.
_LARGEST_GAP_MM2 = 0.01
_SMALLEST_FRAGMENT_MM2 = 0.003


def overview_size(name: str, size_px: tuple[int, int], pixel_size: PixelSize) -> tuple[int, int]:
    size_um = pixel_size.um * size_px
    if size_um.max() > MAX_SIDE_MM * 1000:
        raise MitocountError(name, f"it would be over {MAX_SIDE_MM} mm long", "Check the pixel size (--mpp)")
    width, height = np.ceil(size_um / OVERVIEW_MPP).astype(int).tolist()
    return width, height


def find_tissue(
    name: str, overview: np.ndarray, size_px: tuple[int, int], pixel_size: PixelSize
) -> BaseGeometry:
    """The tissue in level-0 pixels, which is empty on a blank slide."""
    return survey(name, overview, size_px, pixel_size).tissue_px


class Survey(NamedTuple):
    tissue_px: BaseGeometry
    ink_px: BaseGeometry  # on tissue; ink on glass is glass
    folds_px: BaseGeometry


def survey(name: str, overview: np.ndarray, size_px: tuple[int, int], pixel_size: PixelSize) -> Survey:
    check_brightfield(name, overview)
    glass = glass_color(overview)
    cells = marks.densities(overview, glass)
    ink = marks.find_ink(cells)

    def enlarged(mask: np.ndarray) -> np.ndarray:
        large = cv2.resize(
            mask.view(np.uint8), None, fx=marks.CELL, fy=marks.CELL, interpolation=cv2.INTER_NEAREST
        )
        return np.pad(large[: len(overview), : overview.shape[1]].view(bool), 2)

    cell_mm2 = OVERVIEW_MPP**2 / UM2_PER_MM2
    smallest = min(_SMALLEST_FRAGMENT_MM2 / cell_mm2, overview.size / 3 / 10)
    mask: np.ndarray = (np.pad(stained(overview, glass), 2) & ~enlarged(ink)).astype(np.uint8)
    mask = cv2.medianBlur(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3))), 3)
    mask = _without_small(~_without_small(mask == 0, _LARGEST_GAP_MM2 / cell_mm2, keep_first=True), smallest)
    clear = mask[2 : -2 : marks.CELL, 2 : -2 : marks.CELL] & ~ink
    hidden, folds = marks.hidden_tissue(ink, cells, clear), marks.find_folds(cells, clear)
    inked = enlarged(hidden | (ink & mask[2 : -2 : marks.CELL, 2 : -2 : marks.CELL]))
    mask = _without_halo((mask | inked).astype(np.uint8), overview, glass)
    if not (mask := _without_small(mask, smallest)).any():
        check_h_and_e(name, overview, glass)  # which is the likelier cause, if it has colour
    return Survey(
        *(
            _area_px(each, size_px, pixel_size)
            for each in (mask, inked & mask, enlarged(folds) & mask & ~inked)
        )
    )


def check_stain(source: PixelSource, region_px: BaseGeometry) -> None:
    """Only the region must be H&E. A control or ink elsewhere on the slide does not matter."""
    places = np.flatnonzero(on_overview(source, region_px))
    if len(places):
        pixels = source.overview.reshape(-1, 3)[places[:: len(places) // 100_000 + 1]]
        check_h_and_e(source.name, pixels[None], glass_color(source.overview))


def on_overview(source: PixelSource, area_px: BaseGeometry) -> np.ndarray:
    """The area as a mask of the overview."""
    rings = shapely.get_rings(shapely.get_parts(source.pixel_size.to_um(area_px)))
    mask = np.zeros(source.overview.shape[:2], np.uint8)
    corners = [(shapely.get_coordinates(ring) // OVERVIEW_MPP).astype(np.int32) for ring in rings]
    return cv2.fillPoly(mask, corners, (1,)).view(bool)


def _area_px(mask: np.ndarray, size_px: tuple[int, int], pixel_size: PixelSize) -> BaseGeometry:
    if not mask.any():
        return shapely.MultiPolygon()
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    parts = [
        _trace(labels[y - 1 : y + height + 1, x - 1 : x + width + 1] == label, np.array([x, y]) - 2.5)
        for label, (x, y, width, height, _) in enumerate(boxes[1:], 1)
    ]
    area_um = shapely.transform(shapely.multipolygons(parts), lambda xy: xy * OVERVIEW_MPP)
    area_px = valid_area(shapely.transform(pixel_size.to_px(area_um), lambda xy: xy.round(1)))
    return only_areas(area_px.intersection(shapely.box(0, 0, *size_px)))


def _without_halo(mask: np.ndarray, overview: np.ndarray, glass: tuple[float, ...]) -> np.ndarray:
    """Compression tints the glass beside tissue. The true edge is where half the darkness is reached."""
    darkness = np.pad(cv2.subtract(round(glass[1]), cv2.extractChannel(overview, 1)), 2)  # type: ignore[call-overload]
    around = np.ones((5, 5))
    is_dark = darkness >= cv2.dilate(cv2.blur(darkness, (3, 3)), around) // 2
    return cv2.medianBlur(cv2.erode(mask, around) | (mask & is_dark), 3)


def _without_small(mask: np.ndarray, least: float, *, keep_first: bool = False) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    keep = stats[:, cv2.CC_STAT_AREA] >= least
    keep[0] = False
    keep[labels[0, 0]] |= keep_first  # the glass around the tissue is no gap, however small the image
    return keep[np.asarray(labels, np.int32)]


def _trace(part: np.ndarray, corner: np.ndarray) -> shapely.Polygon:
    """The outline halfway between tissue and glass pixels, which keeps the area true."""
    lines = contourpy.contour_generator(z=part, line_type="Separate").lines(0.499)
    rings = sorted((shapely.Polygon(line + corner) for line in lines), key=lambda ring: -ring.area)
    return shapely.Polygon(rings[0].exterior, [ring.exterior for ring in rings[1:]]).simplify(0.5)
