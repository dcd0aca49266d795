"""Finding tissue too blurred to show mitoses, which must not pass for a quiet tumour."""

from itertools import pairwise

import cv2
import numpy as np

BLOCKS = 4  # along each side of a tile
LEAST_SHARPNESS = 0.2
_SOFT = 0.37  # below it, tissue is still counted, but loses mitoses
_SCALES_MPP = (1, 2, 4)
_LEAST_DETAIL = 150.0
_PALE = 205


def sharpness(pixels: np.ndarray, mpp: float, blocks: int = 1) -> np.ndarray:
    """For each block, the power of detail at 1 µm over that at 2 µm. NaN where it is as even as glass.

    A ratio, so that pale or sparse tissue is not taken for blur. Heavy blur leaves too little detail
    to divide by. Then stained tissue scores 0, and pale tissue is measured an octave higher.
    """
    image, powers = cv2.extractChannel(pixels, 1), []
    for scale in _SCALES_MPP:
        size = np.maximum(1, np.rint(np.multiply(pixels.shape[1::-1], mpp / scale))).astype(int)
        image = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA)
        detail = np.square(cv2.Laplacian(image, cv2.CV_32F))
        powers.append(cv2.resize(detail, (blocks, blocks), interpolation=cv2.INTER_AREA))
    is_stained = cv2.resize(image, (blocks, blocks), interpolation=cv2.INTER_AREA) < _PALE
    ratios = np.where(is_stained & (powers[1] < _LEAST_DETAIL), 0, np.nan)
    for fine, coarse in pairwise(powers):
        np.divide(fine, coarse, out=ratios, where=np.isnan(ratios) & (coarse >= _LEAST_DETAIL))
    return ratios


def is_soft(sharp: np.ndarray) -> bool:
    """Of a tile's blocks. Its sharper ones decide, since stroma and edges score low however well focused."""
    kept = sharp[sharp >= LEAST_SHARPNESS]
    return len(kept) >= sharp.size / 2 and bool(np.percentile(kept, 75) < _SOFT)
