"""From a network's maps to points. A peak is a row of x, y and score."""

import cv2
import numpy as np
import shapely

STRIDE_PX = 8
# Wide enough that the two halves of a dividing cell are mostly one figure.
MERGE_RADIUS_UM = 10.0


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits.astype(float) / 2)


def logit(scores: np.ndarray) -> np.ndarray:
    return 2 * np.arctanh((2 * scores - 1) * (1 - 1e-12))


def find_peaks(maps: np.ndarray, least_score: float) -> np.ndarray:
    """The local maxima of one image's maps (3, H/8, W/8), in that image's pixels."""
    logits = np.ascontiguousarray(maps[0])
    scores = sigmoid(logits)
    rows, columns = np.nonzero((scores >= least_score) & (logits >= cv2.dilate(logits, np.ones((3, 3)))))
    dx, dy = maps[1:, rows, columns].clip(-1, 1)
    return np.column_stack(
        [(columns + 0.5 + dx) * STRIDE_PX, (rows + 0.5 + dy) * STRIDE_PX, scores[rows, columns]]
    )


def distinct(xy_um: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Indices, best first, of the peaks that have no better one close by.

    A beaten peak still beats others, so a peak's fate depends on its neighbours alone and not on
    how much else of the slide was scanned.
    """
    order = np.lexsort((*xy_um.T, -scores))
    points = shapely.points(xy_um[order])
    one, other = shapely.STRtree(points).query(points, "dwithin", MERGE_RADIUS_UM)
    return np.delete(order, one[other < one])
