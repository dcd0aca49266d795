"""Areas on a slide: reading, repairing and storing them."""

from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema
from shapely.errors import ShapelyError
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

MAX_COORDINATE_PX = 1e9
MALFORMED = (
    AttributeError,
    IndexError,
    KeyError,
    TypeError,
    ValueError,
    OverflowError,
    RecursionError,
    ShapelyError,
)


def fault_text(error: Exception) -> str:
    """One of MALFORMED in a user's words. Only our own and shapely's ValueErrors say anything to one."""
    if isinstance(error, KeyError):
        return f"{error!s:.60} is missing"
    return f"{error!s:.100}" if isinstance(error, ValueError) else "a value is missing or of the wrong kind"


def valid_area(geometry: BaseGeometry) -> BaseGeometry:
    """What a hand-drawn outline encloses. A loop drawn twice stays inside."""
    return (
        geometry
        if geometry.is_valid
        else shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    )


def only_areas(geometry: BaseGeometry) -> BaseGeometry:
    """Without the lines and points that cutting one area with another can leave."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    parts = parts[shapely.area(parts) > 0]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))


def read_geometry(geometry: Any) -> BaseGeometry:
    """Raises ValueError for whatever is not a finite GeoJSON geometry."""
    match geometry:
        # Most objects are points, and the general way is slow for them.
        case {"type": "Point", "coordinates": [float() | int() as x, float() | int() as y]} if (
            abs(x) <= MAX_COORDINATE_PX and abs(y) <= MAX_COORDINATE_PX
        ):
            return shapely.points([x, y])
    try:
        with np.errstate(invalid="ignore"):
            read = shape(geometry)
    except MALFORMED as error:
        raise ValueError(f"its geometry cannot be read: {fault_text(error)}") from error
    if not (np.abs(shapely.get_coordinates(read)) <= MAX_COORDINATE_PX).all():
        raise ValueError("a coordinate is not a finite number of pixels")
    return shapely.force_2d(read) if read.has_z else read


def _read_area(value: Any) -> BaseGeometry:
    geometry = value if isinstance(value, BaseGeometry) else read_geometry(value)
    if not isinstance(geometry, shapely.Polygon | shapely.MultiPolygon):
        raise ValueError("it must be a Polygon or a MultiPolygon")
    return valid_area(geometry)


# An area in level-0 pixels, stored as a GeoJSON geometry.
Area = Annotated[
    Any,
    PlainValidator(_read_area),
    PlainSerializer(mapping),
    WithJsonSchema({"type": "object", "description": "A GeoJSON Polygon or MultiPolygon in level-0 pixels"}),
]


def union_of_cells(cells: np.ndarray, step_um: float) -> BaseGeometry:
    """The area of a lattice's cells, given as rows of column and row."""
    if not len(cells):
        return shapely.MultiPolygon()
    union = shapely.union_all(shapely.box(*cells.T, *(cells + 1).T)).simplify(0)
    return shapely.transform(union, lambda xy: xy * step_um)
