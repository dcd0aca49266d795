"""Evaluating a file of predictions against a file of truth."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from mitocount.annotations.classes import meaning
from mitocount.annotations.formats import ENDINGS, read_contents
from mitocount.annotations.images import by_image, image_key
from mitocount.annotations.model import Annotation
from mitocount.annotations.points import as_points, cell_classes, is_mitosis, mitoses_of
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.text import listed
from mitocount.datasets.cases import read_case_table
from mitocount.datasets.marks import is_disputed, near
from mitocount.evaluation.names import pair_names
from mitocount.evaluation.pictures import slide_picture
from mitocount.evaluation.scoring import Evaluation, evaluate_views
from mitocount.evaluation.views import Rule, View


def evaluate_files(
    truth: Path,
    predictions: Path,
    mpp: float,
    rule: Rule | None = None,
    *,
    classes: Collection[str] = (),
    cases: Path | None = None,
    images: Sequence[Path] = (),
) -> Evaluation:
    """`classes` are the truth's mitoses. `images`, which may be folders, are for the galleries."""
    rule, pixel_size = rule or Rule(), PixelSize.given(mpp)
    marked, found = _by_image(truth, pixel_size, classes), _by_image(predictions, pixel_size)
    pairs, notes = pair_names(list(marked), list(found), truth, predictions)
    everything = [each for own, _ in pairs if own is not None for each in marked[own]]
    if not mitoses_of(everything, truth, classes):
        notes.append(f"{truth.name} marks no mitosis, so only the false alarms have a meaning")
    notes += _unknown_classes(everything, truth, classes) + _checked(found, predictions)
    table = read_case_table(cases) if cases else {}
    paths = {
        image_key(p.name): p
        for each in images
        for p in (each.rglob("*.*") if each.is_dir() else [each])
        if _is_image(p)
    }
    views, ignored = [], 0
    for own, other in pairs:
        name, marks = own or other or truth.name, [] if own is None else marked[own]
        listed_finds = [] if other is None else found[other]
        rows = _rows([each for each in marks if is_mitosis(each, classes)], pixel_size)
        finds = [e for e in listed_finds if is_mitosis(e) or meaning(e.label or "") == "candidate"]
        placed = _rows(finds, pixel_size)
        scores = np.array([each.measurements.get("score", math.nan) for each in finds], float)
        disputed = _rows([e for e in marks if is_disputed(e) and not is_mitosis(e, classes)], pixel_size)
        kept = ~near(placed[:, :2], disputed[:, :2]) | rule.hits(rows, placed, np.nan_to_num(scores, nan=1))
        ignored += int((~kept).sum())
        key = image_key(name)
        row, path = table.get(key), paths.get(key)
        if cases and not row:
            raise MitocountError(cases, f"it does not list {name}", "Add a row for it")
        views.append(
            View(
                name,
                rows,
                placed[kept],
                scores[kept],
                np.array([is_mitosis(each) for each in finds], bool)[kept],
                {"case": row.case, "scanner": row.scanner, "fold": str(row.fold or "")} if row else {},
                partial(slide_picture, path, pixel_size) if path else None,
            )
        )
    if ignored:
        notes.append(f"{ignored:,} predictions lie on disputed points, and count neither way")
    return evaluate_views(views, rule, notes)


def _by_image(
    path: Path, pixel_size: PixelSize, classes: Collection[str] = ()
) -> dict[str, list[Annotation]]:
    """Under "" if the file names no image. A box stays a box."""
    contents = read_contents(path, pixel_size)
    parts = by_image(contents, path) or ({"": contents} if contents.annotations else {})
    marking = [*classes, *cell_classes(contents.annotations)]
    if not as_points(contents.annotations, classes):
        mitoses_of(contents.annotations, path)  # shapes without a class are an error
    return {
        name: as_points(each for each in part.annotations if not each.is_area)
        + [each for each in part.annotations if each.is_area and as_points([each], marking)]
        for name, part in parts.items()
    }


def _rows(marks: Sequence[Annotation], pixel_size: PixelSize) -> np.ndarray:
    corners = shapely.bounds([each.geometry for each in marks]).reshape(-1, 2, 2) * pixel_size.um
    return np.hstack([corners.mean(1), corners[:, 1] - corners[:, 0]])


def _unknown_classes(marks: Sequence[Annotation], path: Path, classes: Collection[str] = ()) -> list[str]:
    unknown = {
        e.label for e in marks if e.label and meaning(e.label) in ("other", "tumor") and not is_disputed(e)
    }
    if classes or not unknown:
        return []
    return [f"{path.name}: points classed as {listed(sorted(unknown))} are not taken for mitoses"]


def _checked(found: dict[str, list[Annotation]], path: Path) -> list[str]:
    finds = [each for part in found.values() for each in part]
    if finds and all(
        meaning(each.label or "mitosis") not in ("mitosis", "candidate", "rejected") for each in finds
    ):
        labels = listed(sorted({each.label or "" for each in finds}))
        raise MitocountError(
            path, f"no row is labelled mitosis, only {labels}", "Label them mitosis or candidate"
        )
    return _unknown_classes(finds, path)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() not in ENDINGS and not path.name.startswith(".")
