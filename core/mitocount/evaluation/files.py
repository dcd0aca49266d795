"""Evaluating a file of predictions against a file of truth."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import FIGURES, meaning
from mitocount.annotations.formats import annotation_files, read_contents
from mitocount.annotations.images import by_image, image_key
from mitocount.annotations.model import Annotation
from mitocount.annotations.points import as_points, is_candidate, is_mitosis, mitoses_of
from mitocount.annotations.regions import drawn_areas
from mitocount.annotations.roles import Role
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.base.geometry import only_areas
from mitocount.base.text import listed
from mitocount.datasets.cases import CaseRow
from mitocount.datasets.marks import is_disputed, near
from mitocount.datasets.names import pair_names
from mitocount.datasets.sources import partners_among, slides_in
from mitocount.evaluation.pictures import slide_pictures
from mitocount.evaluation.scoring import Evaluation, evaluate_views
from mitocount.evaluation.truth import annotated_px, cell_marks, mark_rows, unknown_classes
from mitocount.evaluation.views import Rule, View, groups_of
from mitocount.slides.opening import open_slide
from mitocount.slides.tissue import find_tissue

_EVERYWHERE = shapely.box(-1e9, -1e9, 1e9, 1e9)  # an image of unknown size


def evaluate_files(
    truth: Path,
    predictions: Path,
    mpp: float,
    rule: Rule | None = None,
    *,
    classes: Collection[str] = (),
    cases: Mapping[str, CaseRow] | None = None,
    images: Sequence[Path] = (),
    class_roles: Mapping[str, Role] | None = None,
    mpp_rule: MppRule = "agree",
) -> Evaluation:
    """`classes` are the truth's mitoses. `images`, which may be folders, give the galleries and the area."""
    rule, pixel_size = rule or Rule(), PixelSize.given(mpp)
    (marked, areas), (found, _) = _by_image(truth, pixel_size, classes), _by_image(predictions, pixel_size)
    pairs, notes = pair_names(list(marked), list(found), truth, predictions)
    everything = [each for own, _ in pairs if own is not None for each in marked[own]]
    if not mitoses_of(everything, truth, classes):
        notes.append(f"{truth.name} marks no mitosis, so only the false alarms have a meaning")
    notes += _unknown_classes(everything, truth, classes) + _checked(found, predictions)
    slides, names = slides_in(images), [own or other or truth.name for own, other in pairs]
    paths = {name: slides[slide] for slide, name in partners_among(slides, names).items()}
    if len(names) == len(slides) == 1:
        paths = dict(zip(names, slides.values(), strict=True))
    views, ignored, beyond = [], 0, 0
    for name, (own, other) in zip(names, pairs, strict=True):
        marks = [] if own is None else marked[own]
        listed_finds = [] if other is None else found[other]
        rows = mark_rows([each for each in marks if is_mitosis(each, classes)], pixel_size)
        finds = [e for e in listed_finds if is_mitosis(e) or is_candidate(e)]
        placed = mark_rows(finds, pixel_size)
        scores = np.array([each.measurements.get("score", math.nan) for each in finds], float)
        disputed = mark_rows([e for e in marks if is_disputed(e) and not is_mitosis(e, classes)], pixel_size)
        area_px = annotated_px(
            name, _EVERYWHERE, [] if own is None else areas[own], classes, class_roles or {}
        )
        counted, inside = (shapely.intersects_xy(area_px, e[:, :2] / pixel_size.um) for e in (rows, placed))
        doubted = near(placed[:, :2], np.vstack([disputed, rows[~counted]])[:, :2])
        rows = rows[counted]
        # A mitosis on the border may be found just beyond it.
        kept = (inside & ~doubted) | rule.hits(rows, placed, np.nan_to_num(scores, nan=1))
        ignored += int((inside & ~kept).sum())
        beyond += int((~inside & ~kept).sum() + (~counted).sum())
        row, path = (cases or {}).get(image_key(name)), paths.get(name)
        if cases and not row:
            raise MitocountError(name, "the table of cases does not list it", "Add a row for it")
        views.append(
            View(
                name,
                rows,
                placed[kept],
                scores[kept],
                np.array([is_mitosis(each) for each in finds], bool)[kept],
                groups_of(row),
                partial(slide_pictures, path, pixel_size) if path else None,
                _tissue_mm2(path, pixel_size, mpp_rule, area_px) if len(paths) == len(names) else None,
                pixel_size.um,
            )
        )
    if ignored:
        notes.append(f"{ignored:,} predictions lie on disputed points, and count neither way")
    if beyond:
        notes.append(f"{beyond:,} points lie outside the truth's annotated areas, and count neither way")
    return evaluate_views(views, rule, notes)


def _by_image(
    path: Path, pixel_size: PixelSize, classes: Collection[str] = ()
) -> tuple[dict[str, list[Annotation]], dict[str, list[Annotation]]]:
    """Marks and areas, under "" if the file names no image. In a folder, the file's own name stands in."""
    areas: dict[str, list[Annotation]] = defaultdict(list)
    marks: dict[str, list[Annotation]] = defaultdict(list)
    for file in annotation_files(path) if path.is_dir() else [path]:
        contents = read_contents(file, pixel_size)
        own = "" if file == path else file.relative_to(path).as_posix()
        if not as_points(contents.annotations, classes):
            mitoses_of(contents.annotations, file)  # shapes without a class are an error
        parts = by_image(contents, file) or ({own: contents} if own or contents.annotations else {})
        for name, part in parts.items():
            marks[name] += cell_marks(part.annotations, classes)
            areas[name] += drawn_areas(part.annotations)
    return marks, areas


def _unknown_classes(marks: Sequence[Annotation], path: Path, classes: Collection[str] = ()) -> list[str]:
    unknown = sorted(unknown_classes(marks, classes))
    return [f"{path.name}: points classed as {listed(unknown)} are not taken for mitoses"] if unknown else []


def _checked(found: dict[str, list[Annotation]], path: Path) -> list[str]:
    finds = [each for part in found.values() for each in part]
    if finds and all(meaning(each.label or "mitosis") not in FIGURES for each in finds):
        labels = listed(sorted({each.label or "" for each in finds}))
        raise MitocountError(
            path, f"no row is labelled mitosis, only {labels}", "Label them mitosis or candidate"
        )
    return _unknown_classes(finds, path)


def _tissue_mm2(
    path: Path | None, pixel_size: PixelSize, mpp_rule: MppRule, area_px: BaseGeometry
) -> float | None:
    if path is None:
        return None
    with open_slide(path, pixel_size, mpp_rule=mpp_rule) as slide:
        tissue_px = find_tissue(slide.name, slide.overview, slide.size_px, pixel_size)
    return pixel_size.area_mm2(only_areas(tissue_px.intersection(area_px)))
