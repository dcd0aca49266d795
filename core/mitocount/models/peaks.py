"""From a network's maps to points. A peak is a row of x, y and score."""

from collections.abc import Callable

import cv2
import numpy as np

STRIDE_PX = 8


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


Network = Callable[[np.ndarray], np.ndarray]
