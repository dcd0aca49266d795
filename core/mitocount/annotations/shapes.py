"""Building geometries from bare vertices, and fitting them to formats that know fewer shapes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely.affinity import scale, translate
from shapely.geometry.base import BaseGeometry, BaseMultipartGeometry

from mitocount.annotations.classes import meaning
from mitocount.annotations.model import Annotation, Contents
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import MAX_COORDINATE_PX, valid_area

# Rai et al. drew 32 px around each centroid at 20×, which is about 0.5 µm a pixel.
BOX_UM = 16.0
_HALO_TILE_PX = 256

Vertices = Sequence[Sequence[float]] | np.ndarray


def checked(vertices: Vertices) -> np.ndarray:
    """Raises ValueError unless there are vertices, and all are finite."""
    xy = np.array(vertices, float)
    if xy.ndim != 2 or xy.shape[1] != 2 or not xy.size or not abs(xy).max() <= MAX_COORDINATE_PX:
        raise ValueError("its coordinates are missing, or not finite numbers of pixels")
    return xy


def dots(vertices: Vertices) -> BaseGeometry:
    xy = checked(vertices)
    return shapely.points(xy[0]) if len(xy) == 1 else shapely.MultiPoint(xy)


def line(vertices: Vertices) -> BaseGeometry:
    """A line begun with one click has no length, and must not turn into a point that is counted."""
    xy = checked(vertices)
    return shapely.LineString(xy if len(xy) > 1 else xy.repeat(2, 0))


def polygon(vertices: Vertices) -> BaseGeometry:
    """The outline as drawn, but with the holes that `one_ring` cut in restored."""
    xy = checked(vertices)
    if len(xy) < 3:
        return line(xy)
    drawn = shapely.Polygon(xy)
    edges = set(pairwise(drawn.exterior.coords))
    if any((end, start) in edges for start, end in edges if start != end):
        mended = valid_area(drawn)
        if shapely.get_num_interior_rings(shapely.get_parts(mended)).any():
            return mended
    return drawn


def box(corners: Vertices) -> BaseGeometry:
    xy = checked(corners)
    return shapely.box(*xy.min(0), *xy.max(0))


def ellipse(corners: Vertices) -> BaseGeometry:
    xy = checked(corners)
    circle = shapely.Point(0, 0).buffer(1, quad_segs=25)
    return translate(scale(circle, *np.ptp(xy, axis=0) / 2), *(xy.min(0) + xy.max(0)) / 2)


def one_ring(area: shapely.Polygon) -> np.ndarray:
    """An open ring that reaches each hole by a cut of no width, so that any program fills it rightly."""
    if not area.interiors:
        return shapely.get_coordinates(area)[:-1]
    shell, *holes = map(shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(area)))
    ring = shell[:-1]
    for hole in holes:
        distances = np.hypot(*(ring - hole[0]).T)
        nearest = np.where(distances > 0, distances, np.inf).argmin()
        ring = np.vstack([ring[: nearest + 1], hole, ring[nearest:]])
    return ring


def parts_of(annotation: Annotation) -> list[Annotation]:
    if not isinstance(annotation.geometry, BaseMultipartGeometry):
        return [annotation]
    parts = shapely.get_parts(annotation.geometry)
    return [
        replace(annotation, geometry=part, id=None if len(parts) > 1 else annotation.id) for part in parts
    ]


def is_point(annotation: Annotation) -> bool:
    return isinstance(annotation.geometry, shapely.Point | shapely.MultiPoint)


def is_box(geometry: BaseGeometry) -> bool:
    return (
        isinstance(geometry, shapely.Polygon)
        and shapely.get_num_coordinates(geometry) == 5
        and geometry.is_valid
        and geometry.equals(geometry.envelope)
    )


def box_around(point: shapely.Point, pixel_size: PixelSize | None, box_um: float = BOX_UM) -> BaseGeometry:
    if pixel_size is None:
        raise MitocountError(
            "--mpp", f"a box of {box_um:g} µm around each point needs the pixel size", "Give it, or --slide"
        )
    [[x, y]] = shapely.get_coordinates(point).tolist()
    half_x, half_y = box_um / 2 / pixel_size.x_um, box_um / 2 / pixel_size.y_um
    return shapely.box(x - half_x, y - half_y, x + half_x, y + half_y)


def to_boxes(
    annotations: Iterable[Annotation], pixel_size: PixelSize | None, box_um: float = BOX_UM
) -> list[Annotation]:
    """A box around each point. One with no class is classed Mitosis, or it would read as a tumour outline."""
    boxed = []
    for each in annotations:
        if not is_point(each):
            boxed.append(each)
            continue
        for point in parts_of(each):
            around = box_around(point.geometry, pixel_size, box_um)
            boxed.append(replace(point, geometry=around, label=point.label or "Mitosis"))
    return boxed


def to_centroids(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The centre of each classed box, and of each area classed as a figure. Outlines stay outlines."""
    return [
        replace(each, geometry=each.geometry.centroid, shape=None) if _marks_a_cell(each) else each
        for each in annotations
    ]


def _marks_a_cell(annotation: Annotation) -> bool:
    if not (annotation.is_area and annotation.label):
        return False
    meant = meaning(annotation.label)
    return is_box(annotation.geometry) if meant == "other" else meant not in ("tumor", "excluded")


def shifted(annotations: Iterable[Annotation], by_px: Sequence[float]) -> list[Annotation]:
    return [
        replace(each, geometry=translate(each.geometry, *by_px)) if any(by_px) else each
        for each in annotations
    ]


def in_qupath_frame(contents: Contents, offset_px: Sequence[int]) -> Contents:
    """`offset_px` is where QuPath's image starts in the scan. HALO's starts at the tile before that."""
    if contents.frame == "qupath" or not any(offset_px):
        return contents
    ahead = [side % _HALO_TILE_PX if contents.frame == "halo" else side for side in offset_px]
    return replace(
        contents, annotations=shifted(contents.annotations, [-side for side in ahead]), frame="qupath"
    )
