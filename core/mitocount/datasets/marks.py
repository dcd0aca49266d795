"""What each of a slide's points teaches: a mitosis, a look-alike, or nothing."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mitocount.annotations.classes import meaning, means_mitosis
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.points import as_points, coordinates_px, is_mitosis
from mitocount.annotations.votes import votes_of
from mitocount.base.frames import PixelSize
from mitocount.base.text import plain
from mitocount.figures.figure import MERGE_RADIUS_UM
from mitocount.results.objects import FIGURE_CLASSES

_SAME_POINT_UM = 2.0  # two cells are never this close


class Marks(NamedTuple):
    """In µm, and in the order of `layout.MARKS`."""

    mitoses: np.ndarray
    lookalikes: np.ndarray
    unsure: np.ndarray


def near(xy_um: np.ndarray, marks_um: np.ndarray, radius_um: float = MERGE_RADIUS_UM) -> np.ndarray:
    """Which points are on the same cell as one of the marks."""
    if not len(marks_um):
        return np.zeros(len(xy_um), bool)
    return KDTree(marks_um).query(xy_um)[0] < radius_um


def is_disputed(point: Annotation) -> bool:
    return meaning(point.label or "") == "unsure" or "disputed" in plain(point.label or "")


def is_unjudged(point: Annotation) -> bool:
    """A figure of the detector's that nobody has looked at."""
    label, is_ours = point.label or "", point.metadata.get(MARK) == "figure"
    is_open = not label or (meaning(label) == "candidate" and not is_disputed(point))
    return label == FIGURE_CLASSES["mitosis"][0] or (is_ours and is_open)


def marks_of(
    annotations: Sequence[Annotation], pixel_size: PixelSize, classes: Collection[str] = ()
) -> Marks:
    """`classes` name the mitoses, if not Mitosis. A cell that is marked in two ways is disputed."""
    points = as_points(annotations, classes)
    kinds = np.array([_kind(each, classes) for each in points], int)
    xy_um = coordinates_px(points) * pixel_size.um
    mitoses, lookalikes, unsure = (_once(xy_um[kinds == kind]) for kind in range(3))
    # An unsure point under a verdict is settled by it, as when a disputed one was marked again.
    unsure = unsure[~near(unsure, np.vstack([mitoses, lookalikes]), _SAME_POINT_UM)]
    torn = near(mitoses, lookalikes, _SAME_POINT_UM)
    return Marks(
        mitoses[~torn],
        lookalikes[~near(lookalikes, mitoses, _SAME_POINT_UM)],
        np.vstack([unsure, mitoses[torn]]),
    )


def _kind(point: Annotation, classes: Collection[str]) -> int:
    label = point.label or ""
    votes = {"mitosis" if means_mitosis(each) else meaning(each) for each in votes_of(point).values()}
    if is_unjudged(point) or len(votes) > 1:
        return 2
    if is_mitosis(point, classes):
        return 0
    if is_mitosis(point):
        return 2
    # In a review, any other class on one of our figures rejects it.
    is_judged = MARK in point.metadata and meaning(label) != "candidate" and not is_disputed(point)
    return 1 if is_judged or meaning(label) == "rejected" else 2


def _once(xy_um: np.ndarray) -> np.ndarray:
    return xy_um[without_copies(xy_um)]


def without_copies(xy_um: np.ndarray) -> np.ndarray:
    """Indices, in an order of their own, that leave out the copies which importing twice makes."""
    xy_um, first = np.unique(xy_um, axis=0, return_index=True)
    return np.delete(first, KDTree(xy_um).query_pairs(_SAME_POINT_UM, output_type="ndarray")[:, 1])
