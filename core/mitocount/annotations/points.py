"""Picking the mitoses out of annotations."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import shapely

from mitocount.annotations.classes import meaning
from mitocount.annotations.model import MARK, Annotation
from mitocount.errors import MitocountError
from mitocount.tables import plain

_POINTS = shapely.Point | shapely.MultiPoint


def as_points(annotations: Iterable[Annotation]) -> list[Annotation]:
    """One annotation for each point. A box or ring classed as a figure stands for its centre."""
    points = []
    for each in annotations:
        if each.geometry.is_empty:
            continue
        if isinstance(each.geometry, shapely.Point):
            points.append(each)
        elif isinstance(each.geometry, _POINTS):
            points += [replace(each, geometry=point, id=None) for point in each.geometry.geoms]
        elif each.is_area and meaning(each.label or "") in ("mitosis", "candidate", "rejected"):
            points.append(replace(each, geometry=each.geometry.centroid, shape=None))
    return points


def is_mitosis(point: Annotation) -> bool:
    return not point.label or meaning(point.label) == "mitosis"


def mitoses_of(
    annotations: Iterable[Annotation], subject: object, classes: Collection[str] = ()
) -> list[Annotation]:
    """The points of the named classes, else those classed as mitosis or not at all.

    Unknown classes that may hide every mitosis are an error, not a count of 0.
    """
    annotations = list(annotations)
    points = as_points(annotations)
    wanted = set(map(plain, classes))
    chosen = [each for each in points if (plain(each.label or "") in wanted if wanted else is_mitosis(each))]
    unknown = {each.label or "(none)" for each in points if wanted or meaning(each.label or "") == "other"}
    if unknown and not chosen:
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


def coordinates_px(points: Iterable[Annotation]) -> np.ndarray:
    return shapely.get_coordinates(np.array([each.geometry for each in points], object))
