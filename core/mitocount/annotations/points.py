"""Picking the mitoses out of annotations."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely

from mitocount.annotations.classes import FIGURES, class_key, meaning, means_mitosis
from mitocount.annotations.columns import check_columns
from mitocount.annotations.model import MARK, Annotation
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed

_CELL_PX = 200


def as_points(annotations: Iterable[Annotation], classes: Collection[str] = ()) -> list[Annotation]:
    """One annotation for each point. A box or ring of a figure's class, or of `classes`, is its centre."""
    points, drawn = [], list(annotations)
    for each in compress(drawn, ~shapely.is_empty([each.geometry for each in drawn])):
        if isinstance(each.geometry, shapely.Point):
            points.append(each)
        elif isinstance(each.geometry, shapely.MultiPoint):
            points += [replace(each, geometry=point, id=None) for point in each.geometry.geoms]
        elif (each.is_area or each.geometry.is_ring) and (
            meaning(each.label or "") in FIGURES or (classes and is_mitosis(each, classes))
        ):
            points.append(replace(each, geometry=each.geometry.centroid, shape=None))
    return points


def is_mitosis(point: Annotation, classes: Collection[str] = ()) -> bool:
    """Of one of the named classes, else classed as mitosis or not at all."""
    if classes:
        keys = [class_key(label).replace(":", "") for label in (point.label or "", *classes)]
        return keys[0] in keys[1:]
    return not point.label or means_mitosis(point.label)


def is_candidate(point: Annotation) -> bool:
    """Below its detector's threshold, and not judged. MIDOG's containers call that a non-mitotic figure."""
    label = point.label or ""
    return meaning(label) == "candidate" or (
        class_key(label) == "nonmitoticfigure" and "score" in point.measurements
    )


def mitoses_of(
    annotations: Iterable[Annotation], subject: object, classes: Collection[str] = ()
) -> list[Annotation]:
    """Unknown classes that may hide every mitosis are an error, not a count of 0."""
    annotations = list(annotations)
    points = as_points(annotations, classes)
    chosen = [each for each in points if is_mitosis(each, classes)]
    check_columns(chosen, [each for each in points if not is_mitosis(each, classes)], subject)
    for line in (each for each in annotations if isinstance(each.geometry, shapely.LineString)):
        if line.label and is_mitosis(line, classes) and line.geometry.length and not line.geometry.is_ring:
            raise MitocountError(
                subject, f"a line is classed as {line.label}, and marks no one cell", "Replace it by a point"
            )
    others = () if chosen else points
    if unknown := {
        each.label or "(none)" for each in others if classes or meaning(each.label or "") not in FIGURES
    }:
        raise MitocountError(
            subject,
            f"no point is classed as {', '.join(classes) or 'mitosis'}, "
            f"only {', '.join(sorted(unknown)[:10])}",
            "Name the class to count with --class",
        )
    if annotations and not points and not any(MARK in each.metadata for each in annotations):
        raise MitocountError(
            subject, "it holds shapes but no points", "Class the shapes as Mitosis, or use points"
        )
    return chosen


def cell_classes(annotations: Iterable[Annotation]) -> set[str]:
    """The classes whose boxes or rings are small enough to mark a cell."""
    areas = (each for each in annotations if each.label and each.is_area and MARK not in each.metadata)
    return {each.label or "" for each in areas if each.geometry.area <= _CELL_PX**2}


def left_out(annotations: Sequence[Annotation], classes: Collection[str] = ()) -> Counter[str]:
    """How many points of each class are neither counted nor rejected."""
    return Counter(
        each.label or "(none)"
        for each in as_points(annotations, [*classes, *cell_classes(annotations)])
        if not is_mitosis(each, classes) and meaning(each.label or "") != "rejected"
    )


def left_out_text(numbers: Mapping[str, int]) -> str:
    return f"points not counted: {listed(f'{n:,} {label}' for label, n in numbers.items())}"


def coordinates_px(points: Iterable[Annotation]) -> np.ndarray:
    return shapely.get_coordinates(np.array([each.geometry for each in points], object))
