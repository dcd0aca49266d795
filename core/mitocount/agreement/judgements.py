"""The verdicts on the cells that two annotators both judged."""

import numpy as np

from mitocount.agreement.study import AnnotatorMarks
from mitocount.base.frames import PixelSize
from mitocount.figures.matching import match_points


def judgements(a: AnnotatorMarks, b: AnnotatorMarks, pixel_size: PixelSize, radius_um: float) -> np.ndarray:
    """How many shared cells each called a mitosis (index 0) or not (index 1): `a` by row, `b` by column."""
    cells_a, cells_b = (np.vstack([own.mitoses_px, own.others_px]) * pixel_size.um for own in (a, b))
    pairs = same_cells(cells_a, cells_b, radius_um)
    said_no = pairs >= [len(a.mitoses_px), len(b.mitoses_px)]
    return np.bincount(said_no @ [2, 1], minlength=4).reshape(2, 2)


def same_cells(cells_a: np.ndarray, cells_b: np.ndarray, radius_um: float) -> np.ndarray:
    """Pairs of rows, from places in µm."""
    # Two votes on one object have one position, and must not be re-paired with a neighbour's.
    same = match_points(cells_a, cells_b, 1e-6)
    rest_a = np.setdiff1d(np.arange(len(cells_a)), same[:, 0])
    rest_b = np.setdiff1d(np.arange(len(cells_b)), same[:, 1])
    near = match_points(cells_a[rest_a], cells_b[rest_b], radius_um)
    return np.vstack([same, np.column_stack([rest_a[near[:, 0]], rest_b[near[:, 1]]])])
