"""A model's false alarms, laid out on sheets that the review gallery takes for slides.

A sheet needs none of the original slides, and does not show the reviewer which patient a cell is from.
"""

import hashlib
import heapq
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely

from mitocount.base.documents import Document, Record
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import Sample, pixels_around
from mitocount.datasets.marks import near
from mitocount.detection.scanning import model_info
from mitocount.evaluation.datasets import detections
from mitocount.figures.figure import Figure, stable_id
from mitocount.figures.scan import Scan, SlideInfo
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.folder import Model
from mitocount.results.assessing import assess
from mitocount.results.result import Result
from mitocount.scoring.schemes import load_scheme
from mitocount.slides.pyramid import write_image

OFFER_FILE = "refine.json"
SHEET_MPP = 0.25
CELL_UM = 96
_COLUMNS = 16
_CELL_PX, _GUTTER_PX = round(CELL_UM / SHEET_MPP), 4


class Offered(Record):
    file: str
    image_sha256: str  # so that a verdict can never land on another dataset's image of that name
    x_um: float
    y_um: float
    score: float


class Offer(Document):
    model: str
    sheets: dict[str, tuple[Offered, ...]]


def image_hash(sample: Sample) -> str:
    return hashlib.sha256(sample.path.read_bytes()).hexdigest()


def false_alarms(
    model: Model,
    samples: list[Sample],
    most: int,
    least_score: float = 0,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Offered]:
    """The surest finds on cells that nobody has judged."""

    def unjudged() -> Iterator[tuple[float, str, float, float]]:
        for sample, peaks, _ in detections(model, samples, device, progress):
            judged = near(peaks[:, :2], np.vstack([sample.mitoses_um, sample.lookalikes_um]))
            for x, y, score in peaks[~judged & (peaks[:, 2] >= least_score), :3].tolist():
                yield score, sample.file, x, y

    by_file = {sample.file: sample for sample in samples}
    return [
        Offered(
            file=file, image_sha256=image_hash(by_file[file]), x_um=round(x, 2), y_um=round(y, 2), score=score
        )
        for score, file, x, y in heapq.nlargest(most, unjudged())
    ]


def lay_out(offered: Sequence[Offered]) -> dict[str, tuple[Offered, ...]]:
    starts = range(0, len(offered), _COLUMNS**2)
    return {f"sheet-{n:02}.tif": tuple(offered[at : at + _COLUMNS**2]) for n, at in enumerate(starts, 1)}


def centres_um(count: int) -> np.ndarray:
    """Of a sheet's cells."""
    return (np.column_stack(np.divmod(np.arange(count), _COLUMNS))[:, ::-1] + 0.5) * CELL_UM


def write_sheet(path: Path, cells: Sequence[Offered], samples: Sequence[Sample], model: Model) -> Result:
    """Its result lists every cell as a candidate, so that only a verdict changes a label."""
    by_file, centres_px = {sample.file: sample for sample in samples}, centres_um(len(cells)) / SHEET_MPP
    width, height = _COLUMNS * _CELL_PX, math.ceil(len(cells) / _COLUMNS) * _CELL_PX
    pixels, side = np.full((height, width, 3), 255, np.uint8), _CELL_PX - 2 * _GUTTER_PX
    for cell, (left, top) in zip(cells, (centres_px - side / 2).astype(int), strict=True):
        xy_um = np.array([cell.x_um, cell.y_um])
        pixels[top : top + side, left : left + side] = pixels_around(
            by_file[cell.file], xy_um, side, np.eye(2) * SHEET_MPP
        )
    write_image(path, pixels, SHEET_MPP)
    whole = shapely.box(0, 0, width, height)
    scan = Scan(
        slide=SlideInfo(name=path.name, width_px=width, height_px=height),
        pixel_size=PixelSize.given(SHEET_MPP),
        model=model_info(model).but(false_alarms_per_mm2=None),
        tissue_px=whole,
        scanned_px=whole,
        blurred_px=shapely.MultiPolygon(),
        figures=tuple(
            Figure(id=stable_id(path.name, x, y), x_px=x, y_px=y, score=cell.score, label="candidate")
            for cell, (x, y) in zip(cells, centres_px.tolist(), strict=True)
        ),
    )
    return assess(scan, None, load_scheme(), SearchSettings(runners_up=0))
