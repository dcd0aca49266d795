"""Telling someone who saw only the disputes from the annotators, where each has a file of their own."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from mitocount.figures.matching import HIT_RADIUS_UM

_ENOUGH_AGREED = 5


def saw_only_disputes(slides: Iterable[tuple[np.ndarray, Sequence[np.ndarray]]]) -> bool:
    """Each slide gives every cell that this person judged, and each other person's mitoses, in µm.

    Someone who only missed many figures would still have found some that all the others saw.
    """
    agreed = agreed_seen = judged = on_disputes = 0
    for own, (first, *rest) in slides:
        by_all = first[np.all([_is_near(first, other) for other in rest], axis=0)]
        agreed += len(by_all)
        agreed_seen += int(_is_near(by_all, own).sum())
        judged += len(own)
        on_disputes += int(_is_near(own, np.vstack([first, *rest])).sum())
    # A dispute may lie right beside an agreed cell, and an arbiter may add a cell that both missed.
    return agreed >= _ENOUGH_AGREED and agreed_seen <= 0.02 * agreed and on_disputes > 0.8 * judged


def _is_near(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return KDTree(others).query(points)[0] <= HIT_RADIUS_UM
