"""Points as a CSV or TSV table, QuPath's point and measurement exports among them."""

import math
from pathlib import Path

import numpy as np
import shapely

from mitocount.annotations.model import MAX_COORDINATE_PX, Annotation
from mitocount.errors import MitocountError
from mitocount.frames import PixelSize
from mitocount.tables import Table, plain, read_table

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
    table = read_table(path, _AXES, _OPTIONAL)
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
