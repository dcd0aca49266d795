"""Points as a CSV or TSV table, QuPath's point and measurement exports among them."""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from mitocount.annotations.model import MAX_COORDINATE_PX, Annotation, Contents
from mitocount.annotations.shapes import is_point, parts_of, to_centroids
from mitocount.errors import MitocountError
from mitocount.files import read_text
from mitocount.frames import PixelSize
from mitocount.tables import Table, format_table, plain, read_table
from mitocount.workbooks import read_workbook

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
    axis: [f"{place.format(axis)} {unit}" for unit in ("", "px", "pixels", "um") for place in _PLACES]
    for axis in "xy"
}
_OPTIONAL = {
    "score": ("probability", "prob", "confidence", "conf", "scores"),
    "label": ("class", "classification", "category"),
    "file": ("image", "slide", "filename"),
    "name": (),
    "id": ("object id", "uuid"),
}


def read_point_table(path: Path, pixel_size: PixelSize | None = None) -> list[Annotation]:
    return _points(read_table(path, _AXES, _OPTIONAL), pixel_size)


def read_whole_table(path: Path, pixel_size: PixelSize | None = None) -> Contents:
    """With every other column as metadata, which counting has no use for."""
    table = read_table(path, _AXES, _OPTIONAL)
    points = _points(table, pixel_size)
    others = Counter(each for each in _header(table) if each and each not in table.headings.values())
    unread = tuple(f"the columns that share the heading {each!r}" for each in others if others[each] > 1)
    if keys := _distinct(each for each in others if others[each] == 1):
        wide = read_table(path, _AXES, dict.fromkeys(keys, ()))
        points = [
            replace(point, metadata={key: str(cell) for key, cell in zip(keys, cells, strict=True) if cell})
            for point, *cells in zip(points, *map(wide.text, keys), strict=True)
        ]
    unread += tuple(f"the column {each!r}" for each in others if others[each] == 1 and each not in keys)
    return Contents(points, unread=unread)


def _header(table: Table) -> list[str]:
    rows: Iterable[list[str]]
    if table.delimiter:
        text = io.StringIO(read_text(table.path))
        rows = islice(csv.reader(text, delimiter=table.delimiter, skipinitialspace=True), 100)
    else:
        rows = (row for sheet in read_workbook(table.path).values() for row in sheet)
    stripped = ([cell.strip() for cell in row] for row in rows)
    return next((row for row in stripped if set(table.headings.values()) <= set(row)), [])


def _distinct(keys: Iterable[str], taken: Iterable[str] = "xy") -> list[str]:
    """The keys that a reader of tables can tell apart."""
    first = dict.fromkeys(map(plain, taken), "")
    for key in keys:
        first.setdefault(plain(key), key)
    return [key for simple, key in first.items() if simple and key]


def _points(table: Table, pixel_size: PixelSize | None) -> list[Annotation]:
    xy = np.column_stack([_pixels(table, axis, pixel_size) for axis in "xy"])
    return [
        Annotation(
            point,
            label=label or None,
            name=name or None,
            id=identifier or None,
            image=file or None,
            measurements={} if math.isnan(score) else {"score": score},
        )
        for point, score, label, name, identifier, file in zip(
            shapely.points(xy),
            table.numbers("score", missing=math.nan),
            *(table.text(column) for column in ("label", "name", "id", "file")),
            strict=True,
        )
    ]


def _pixels(table: Table, axis: str, pixel_size: PixelSize | None) -> np.ndarray:
    values = np.array(table.numbers(axis))
    if plain(table.headings[axis]).endswith("um"):
        if pixel_size is None:
            raise MitocountError(table.path, "its points are in µm", "Give the pixel size with --mpp")
        values = values / pixel_size.um["xy".index(axis)]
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
    text = format_table(["x", "y", *columns], zip(*xy.T.tolist(), *columns.values(), strict=True))
    if delimiter == ",":
        return text
    tabbed = io.StringIO()
    csv.writer(tabbed, delimiter=delimiter, lineterminator="\n").writerows(csv.reader(io.StringIO(text)))
    return tabbed.getvalue()


def _cell(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
