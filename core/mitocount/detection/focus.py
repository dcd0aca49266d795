"""Finding tissue too blurred to show mitoses, which must not pass for a quiet tumour."""

import cv2
import numpy as np

BLOCKS = 4  # along each side of a tile
LEAST_SHARPNESS = 0.1
_FINE_MPP = 1.0
_LEAST_DETAIL = 150.0


def sharpness(pixels: np.ndarray, mpp: float, blocks: int = 1) -> np.ndarray:
    """For each block, the power of detail at 1 µm over that at 2 µm; NaN where there is too little to tell.

    A ratio, so that pale or sparse tissue is not taken for blur. Sensor noise lies in finer detail.
    """
    size = (np.maximum(1, np.rint(np.multiply(pixels.shape[1::-1], mpp / _FINE_MPP / 2))) * 2).astype(int)
    fine = cv2.resize(cv2.extractChannel(pixels, 1), size.tolist(), interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine_power, coarse_power = (
        cv2.resize(np.square(cv2.Laplacian(each, cv2.CV_32F)), (blocks, blocks), interpolation=cv2.INTER_AREA)
        for each in (fine, coarse)
    )
    return fine_power / np.where(coarse_power < _LEAST_DETAIL, np.nan, coarse_power)


def blurred_blocks(pixels: np.ndarray, mpp: float) -> np.ndarray:
    """Column and row of a tile's blurred blocks."""
    return np.argwhere(sharpness(pixels, mpp, BLOCKS).T < LEAST_SHARPNESS)
