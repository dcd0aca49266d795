"""What annotations say is true of a slide: where every mitosis is marked, and which they are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.annotations.classes import FIGURES, class_key, is_complete, meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, cell_classes, is_mitosis, mitoses_of
from mitocount.annotations.regions import drawn_areas, outline_if_any
from mitocount.annotations.roles import Role
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.geometry import only_areas
from mitocount.datasets.cutting import check_marks
from mitocount.datasets.marks import is_disputed, is_unjudged, marks_of, without_copies
from mitocount.slides.slide import Slide
from mitocount.slides.tissue import check_stain, find_tissue

_SCORED = "the scored area"


class Truth(NamedTuple):
    pixel_size: PixelSize
    rows: np.ndarray  # as in a `View`
    disputed_um: np.ndarray
    area_px: BaseGeometry  # in which every mitosis is marked
    tissue_px: BaseGeometry  # that area, less glass
    unknown_classes: Collection[str]


def truth_of(
    slide: Slide,
    annotations: Sequence[Annotation],
    classes: Collection[str] = (),
    class_roles: Mapping[str, Role] | None = None,
) -> Truth | MitocountError:
    """An error that is returned says why this slide cannot take part. One that is raised is a fault."""
    size, areas = slide.pixel_size, drawn_areas(annotations)
    marks = cell_marks([each for each in annotations if not is_unjudged(each)], classes)
    regions = [each for each in areas if is_complete(each.label or "")]
    if not regions and any(map(is_unjudged, annotations)) and all(MARK in each.metadata for each in marks):
        cause = "it has verdicts on some of the detector's figures, and no mitosis that a person marked"
        return MitocountError(slide.name, cause, "Mark every mitosis in an area classed Annotated")
    mitoses_of([*marks, *(() if regions or marks else _unclassed(areas))], slide.name, classes)
    check_marks(slide, marks_of(marks, size, classes))
    area_px = annotated_px(slide.name, shapely.box(0, 0, *slide.size_px), areas, classes, class_roles or {})
    try:
        tissue_px = only_areas(
            find_tissue(slide.name, slide.overview, slide.size_px, size).intersection(area_px)
        )
        check_stain(slide, tissue_px)
    except MitocountError as error:
        return error
    if tissue_px.is_empty:
        return MitocountError(slide.name, "its annotated area holds no tissue", "Check the annotations")
    rows = mark_rows([each for each in marks if is_mitosis(each, classes)], size)
    rows = rows[without_copies(rows[:, :2])]
    inside = shapely.intersects_xy(area_px, rows[:, :2] / size.um)
    disputed = mark_rows([e for e in marks if is_disputed(e) and not is_mitosis(e, classes)], size)
    doubtful_um = np.vstack([disputed, rows[~inside]])[:, :2]
    return Truth(size, rows[inside], doubtful_um, area_px, tissue_px, unknown_classes(marks, classes))


def annotated_px(
    name: str,
    whole: BaseGeometry,
    areas: Sequence[Annotation],
    classes: Collection[str],
    class_roles: Mapping[str, Role],
) -> BaseGeometry:
    """Annotated areas, else the tumour, else everything. As in a count, an unknown class stops it."""
    roles = {class_key(label): role for label, role in class_roles.items()}

    def role(area: Annotation) -> str:
        label = area.label or ""
        return roles.get(class_key(label), "annotated" if is_complete(label) else meaning(label))

    cells = {id(each) for each in cell_marks(areas, classes) if role(each) in (*FIGURES, "other")}
    tumor = [each for each in areas if role(each) == "tumor"]
    if all(cell_classes([each]) for each in tumor):  # boxes around tumour cells are no outline
        cells |= set(map(id, tumor))
    areas = [each for each in areas if id(each) not in cells and role(each) != "ignored"]
    if any(role(each) == "annotated" for each in areas):
        areas = [e for e in areas if role(e) != "tumor"]
        areas = [replace(e, label=_SCORED) if role(e) == "annotated" else e for e in areas]
    elif all(role(each) == "excluded" for each in areas):
        areas = [*areas, Annotation(whole, _SCORED)]
    outline = outline_if_any(areas, name, {**class_roles, _SCORED: "tumor"})
    return only_areas(whole.intersection(outline.polygon_px if outline else whole))


def _unclassed(areas: Sequence[Annotation]) -> list[Annotation]:
    """These may be boxes around mitoses, which must not pass for a slide without any."""
    return [each for each in areas if not each.label]


def cell_marks(annotations: Sequence[Annotation], classes: Collection[str] = ()) -> list[Annotation]:
    """One annotation for each marked cell. A box stays a box."""
    marking = [*classes, *cell_classes(annotations)]
    boxes = [each for each in annotations if each.is_area and as_points([each], marking)]
    return as_points(each for each in annotations if not each.is_area) + boxes


def mark_rows(marks: Sequence[Annotation], pixel_size: PixelSize) -> np.ndarray:
    corners = shapely.bounds([each.geometry for each in marks]).reshape(-1, 2, 2) * pixel_size.um
    return np.hstack([corners.mean(1), corners[:, 1] - corners[:, 0]])


def unknown_classes(marks: Sequence[Annotation], classes: Collection[str] = ()) -> set[str]:
    labels = {each.label for each in marks if each.label and not is_disputed(each)}
    return set() if classes else {label for label in labels if meaning(label) in ("other", "tumor")}
