"""Writing a dataset, so that its folder appears whole or not at all."""

import math
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.datasets.layout import IMAGES_FILE, MANIFEST_FILE, MARKS, POINTS_FILE, Manifest, file_name
from mitocount.datasets.marks import Marks
from mitocount.tables.table import Columns, format_table, read_table

Row = dict[str, Any]

_QUALITY = 96
_NUMBERS = ("x", "y", "mpp", "width", "height", "fold", "left_um", "top_um", "tissue_mm2")


@dataclass
class DatasetDraft:
    folder: Path
    manifest: Manifest
    images: list[Row] = field(default_factory=list)
    points: list[Row] = field(default_factory=list)

    def add(self, pixels: np.ndarray, mpp: float, corner_um: np.ndarray, marks: Marks, **columns: Any) -> Row:
        """The marks are in the slide's frame."""
        number = len(self.images) + 1
        while (self.folder / (file := f"images/{number // 1000:03}/{number:06}.jpg")).exists():
            number += 1
        (self.folder / file).parent.mkdir(parents=True, exist_ok=True)
        # JPEG, as it decodes several times faster than PNG, and training reads an image many times.
        (self.folder / file).write_bytes(simplejpeg.encode_jpeg(pixels, _QUALITY))
        (height, width), (left_um, top_um) = pixels.shape[:2], corner_um.round(3).tolist()
        place = {"mpp": mpp, "width": width, "height": height, "left_um": left_um, "top_um": top_um}
        self.images.append({"file": file, **columns, **place})
        for label, points_um in zip(MARKS, marks, strict=True):
            for x, y in ((points_um - corner_um) / mpp).round(2).tolist():
                self.points.append({"file": file, "x": x, "y": y, "label": label})
        return self.images[-1]


def check_unused(out: Path) -> None:
    if out.is_file() or any(out.glob("*")):
        raise MitocountError(out, "it is already there", "Name a new folder")


@contextmanager
def new_dataset(out: Path, manifest: Manifest) -> Iterator[DatasetDraft]:
    check_unused(out)
    draft = DatasetDraft(out.absolute().with_name(f".{uuid.uuid4().hex}.part"), manifest)
    try:
        draft.folder.mkdir(parents=True)
        yield draft
        write_files(
            {
                draft.folder / IMAGES_FILE: _table(draft.images),
                draft.folder / POINTS_FILE: _table(draft.points),
                draft.folder / MANIFEST_FILE: draft.manifest.model_dump_json(indent=2) + "\n",
            }
        )
        if out.exists():
            out.rmdir()
        draft.folder.rename(out)
    except OSError as error:
        raise MitocountError(
            out, f"it cannot be written ({error})", "Check the path and the free space"
        ) from error
    finally:
        shutil.rmtree(draft.folder, ignore_errors=True)


def _table(rows: Sequence[Row]) -> str:
    header = list(dict.fromkeys(column for row in rows for column in row))
    return format_table(header, ([row.get(column) for column in header] for row in rows))


def read_rows(path: Path, required: Columns, optional: Columns) -> list[Row]:
    """A table for the next revision, with the user's own columns."""
    table = read_table(path, required, optional)
    cells: dict[str, Sequence[object]] = {column: table.text(column) for column in table.places}
    for heading, own in table.others():
        if heading in cells:
            raise MitocountError(path, f"two columns are headed {heading!r}", "Rename one of them")
        cells[heading] = own
    cells["file"] = [file_name(each) for each in table.text("file")]
    for column in filter(table.__contains__, _NUMBERS):
        numbers = table.numbers(column, missing=math.nan)
        cells[column] = [None if math.isnan(n) else int(n) if n.is_integer() else n for n in numbers]
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
