"""Choosing the format of an annotation file by its ending."""

from pathlib import Path

from mitocount.annotations.geojson import from_geojson
from mitocount.annotations.model import Annotation
from mitocount.annotations.point_table import read_point_table
from mitocount.documents import read_json
from mitocount.errors import MitocountError
from mitocount.frames import PixelSize


def read_annotations(path: str | Path, pixel_size: PixelSize | None = None) -> list[Annotation]:
    path = Path(path)
    ending = path.suffix.lower()
    if ending in (".csv", ".tsv", ".txt"):
        return read_point_table(path, pixel_size)
    if ending in (".geojson", ".json"):
        return from_geojson(read_json(path), path)
    raise MitocountError(
        path, f"the ending {ending!r} names no known format", "Use .geojson, .json, .csv or .tsv"
    )
