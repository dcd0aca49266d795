"""Points as a CSV or TSV table, QuPath's point and measurement exports among them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from mitocount.annotations.classes import FIGURES, may_be_mitosis, meaning
from mitocount.annotations.columns import MOST_LEVELS
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.shapes import is_point, parts_of, to_centroids
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import MAX_COORDINATE_PX
from mitocount.base.text import plain
from mitocount.tables.numbers import is_number
from mitocount.tables.table import Table, format_table, read_table

_PLACES = (
    "{}",
    "centroid {}",
    "{} centroid",
    "center {}",
    "centre {}",
    "{} center",
    "{} coordinate",
    "pos {}",
)
_AXES = {
    axis: [f"{place.format(axis)} {unit}" for unit in ("", "px", "pixels", "um", "mm") for place in _PLACES]
    for axis in "xy"
}
_OPTIONAL = {
    "score": ("probability", "prob", "confidence", "conf", "scores"),
    "label": ("class", "classification", "category", "class name"),
    "file": ("image", "slide", "filename", "image name", "slide name", "wsi", "image id", "slide id"),
    "name": (),
    "id": ("object id", "uuid"),
}
_MEASURED = {"object type": (), "roi": (), "num points": (), "area um2": ("area um^2",)}
_NOT_MEASURED = ("", "nan")
_DRAWN = ("polygon", "rectangle", "ellipse", "geometry", "area", "line", "polyline")
_LARGEST_CELL_UM2 = 100.0**2


def read_point_table(
    path: Path, pixel_size: PixelSize | None = None, *, measurements: bool = True, text: str | None = None
) -> Contents:
    """Other columns become metadata. With `text`, the path only names the table."""
    table = read_table(path, _AXES, _OPTIONAL, text=text)
    cells = _rows_of_cells(table.with_columns(_MEASURED))
    no_cells = len(table.rows) - len(cells)
    table = table.take(cells) if no_cells else table
    others = [(heading, cells) for heading, cells in table.others() if measurements or _may_be_classes(cells)]
    times = Counter(heading for heading, _ in others)
    keys = set(_distinct(heading for heading in times if times[heading] == 1))
    kept = {heading: cells for heading, cells in others if heading in keys}
    unread = tuple(
        f"the columns that share the heading {each!r}" if times[each] > 1 else f"the column {each!r}"
        for each in times
        if each not in kept
    )
    unread += (f"{no_cells:,} rows of regions, which are no cells",) * bool(no_cells)
    return Contents(_points(table, pixel_size, kept), unread=unread)


def _may_be_classes(cells: list[str]) -> bool:
    levels = set(cells)
    return len(levels) <= MOST_LEVELS or not all(map(is_number, filter(None, islice(levels, MOST_LEVELS))))


def _rows_of_cells(table: Table) -> Sequence[int]:
    """QuPath's measurements have a row for every object, with only its centre."""
    if not any(column in table for column in ("object type", "roi", "num points")):
        return range(len(table.rows))
    remedy = "In QuPath, export the objects as GeoJSON instead of their measurements"
    rows = []
    columns = [map(plain, table.text(column)) for column in ("object type", "roi")]
    sizes = [
        table.numbers(column, missing=math.nan, blanks=_NOT_MEASURED) for column in ("num points", "area um2")
    ]
    for row, (kind, roi, points, area_um2, label) in enumerate(
        zip(*columns, *sizes, table.text("label"), strict=True)
    ):
        if points > 1:
            raise table.fault(
                "num points", row, "says that this row gives only the centre of many points", remedy
            )
        if kind == "annotation" and roi in ("points", "") and "num points" not in table:
            raise table.fault("object type", row, "may stand for many points", remedy)
        is_figure = meaning(label) in FIGURES or may_be_mitosis(label)
        if is_figure and area_um2 > _LARGEST_CELL_UM2:
            raise table.fault("area um2", row, f"is too large for a cell classed {label}", remedy)
        is_region = kind in ("image", "root", "tmacore", "tile") or (
            points != 1 and (kind == "annotation" or (not kind and roi in _DRAWN))
        )
        if points != 0 and (is_figure or not (is_region or area_um2 > _LARGEST_CELL_UM2)):
            rows.append(row)
    return rows


def _distinct(keys: Iterable[str], taken: Iterable[str] = "xy") -> list[str]:
    """The keys that a reader of tables can tell apart."""
    first = dict.fromkeys(map(plain, taken), "")
    for key in keys:
        first.setdefault(plain(key), key)
    return [key for simple, key in first.items() if simple and key]


def _points(table: Table, pixel_size: PixelSize | None, others: Mapping[str, list[str]]) -> list[Annotation]:
    xy = np.column_stack([_pixels(table, axis, pixel_size) for axis in "xy"])
    return [
        Annotation(
            point,
            label=label or None,
            name=name or None,
            id=identifier or None,
            image=file or None,
            measurements={} if math.isnan(score) else {"score": score},
            metadata={key: str(cell) for key, cell in zip(others, cells, strict=True) if cell}
            if cells
            else {},
        )
        for point, score, label, name, identifier, file, *cells in zip(
            shapely.points(xy),
            table.numbers("score", missing=math.nan),
            *(table.text(column) for column in ("label", "name", "id", "file")),
            *others.values(),
            strict=True,
        )
    ]


def _pixels(table: Table, axis: str, pixel_size: PixelSize | None) -> np.ndarray:
    values = np.array(table.numbers(axis))
    if unit := {"um": "µm", "mm": "mm"}.get(plain(table.heading(axis))[-2:]):
        if pixel_size is None:
            raise MitocountError(table.path, f"its points are in {unit}", "Give the pixel size with --mpp")
        values = values * (1000 if unit == "mm" else 1) / pixel_size.um["xy".index(axis)]
    if (far := np.abs(values) > MAX_COORDINATE_PX).any():
        raise table.fault(axis, int(far.argmax()), "lies beyond any slide", "Correct or remove that row")
    return values


def fit_point_table(annotation: Annotation) -> list[Annotation]:
    [centred] = to_centroids([annotation])
    return parts_of(centred) if is_point(centred) else []


def format_point_table(points: Sequence[Annotation], delimiter: str = ",") -> str:
    """x and y lead, and tabs go with a `class` column, as QuPath's point import wants."""
    columns: dict[str, list[object]] = {
        "class" if delimiter == "\t" else "label": [each.label for each in points],
        "name": [each.name for each in points],
        "score": [_cell(each.measurements.get("score")) for each in points],
        "file": [each.image for each in points],
        "id": [each.id for each in points],
    }
    reserved = [name for column, others in (_AXES | _OPTIONAL).items() for name in (column, *others)]
    for key in _distinct((key for each in points for key in (*each.measurements, *each.metadata)), reserved):
        columns[key] = [each.metadata.get(key, _cell(each.measurements.get(key))) for each in points]
    columns = {key: cells for key, cells in columns.items() if any(cell is not None for cell in cells)}
    xy = shapely.get_coordinates(np.array([each.geometry for each in points], object))
    return format_table(["x", "y", *columns], zip(*xy.T.tolist(), *columns.values(), strict=True), delimiter)


def _cell(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
