"""Which annotators' points mark the same cell."""

from collections.abc import Sequence

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.figures.matching import check_crowding, match_points

ABSENT = -1


def group_points(points_um: Sequence[np.ndarray], radius_um: float) -> np.ndarray:
    """A row for each cell, with the index of each annotator's point on it, or ABSENT.

    Every two points of a cell lie within the radius. As many cells as possible have all annotators; then,
    of the points left, as many as possible have all but one; and so on.
    """
    if not 0 < radius_um <= 1000:
        raise MitocountError("--radius", f"{radius_um:g} is not a usable distance", "Give µm, such as 7.5")
    check_crowding(np.vstack(points_um), np.vstack(points_um), radius_um)
    if len(points_um) == 2:
        shared = match_points(points_um[0], points_um[1], radius_um)
    else:
        from mitocount.agreement.cliques import shared_cells

        shared = shared_cells(points_um, radius_um)
    rows = [shared]
    for column, own in enumerate(points_um):
        alone = np.setdiff1d(np.arange(len(own)), shared[:, column])
        rows.append(np.full((len(alone), len(points_um)), ABSENT))
        rows[-1][:, column] = alone
    return np.vstack(rows)


def centres(points: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
    """The mean of each cell's points."""
    # ABSENT picks the row of NaN.
    marks = np.array([np.vstack([own, [np.nan] * 2])[at] for own, at in zip(points, groups.T, strict=True)])
    return np.nansum(np.sort(marks, axis=0), axis=0) / (groups != ABSENT).sum(1, keepdims=True)
