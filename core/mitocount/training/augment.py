"""Changes of stain, scanner, angle and size that leave the labels true."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mitocount.datasets.dataset import Sample, load_pixels
from mitocount.training.disguises import DENSITY, compressed

# Optical density of haematoxylin and eosin (Ruifrok and Johnston 2001), and what is left over.
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_UNMIX = np.linalg.inv(_STAINS)


def restain(pixels: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    amounts = np.exp(rng.normal(0, 0.17 * strength, 3) + rng.normal(0, 0.15 * strength))
    hues = _STAINS + rng.normal(0, 0.05 * strength, (3, 3))
    mix = np.column_stack([(_UNMIX @ (amounts[:, None] * hues)).T, rng.normal(0, 0.03 * strength, 3)])
    density = cv2.transform(cv2.LUT(pixels, DENSITY), mix)
    return cv2.convertScaleAbs(cv2.exp(-density), alpha=255)


def rescan(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another focus, contrast, noise and compression."""
    soft = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.1))
    sharpness = rng.uniform(0.5, 1.9)
    contrast = rng.uniform(0.8, 1.2)
    shift = (1 - contrast) * pixels.mean() + rng.normal(0, 6)
    pixels = cv2.addWeighted(pixels, sharpness * contrast, soft, (1 - sharpness) * contrast, shift)
    if rng.random() < 0.3:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(1, 5)
        pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        pixels = compressed(pixels, int(rng.integers(50, 96)))
    return pixels


Spot = tuple[Sample, np.ndarray]  # a place in an image, in µm

_SOFTER_SHARE = 0.3  # so that a count holds on a 20× scan and under mild blur


class Cut(NamedTuple):
    pixels: np.ndarray
    sample: Sample  # as it was trimmed
    corner_um: np.ndarray  # of the cut, in that sample
    to_um: np.ndarray  # turns a step in the cut into one in the sample


def cut_at(spot: Spot, place_px: np.ndarray, size: np.ndarray, mpp: float, rng: np.random.Generator) -> Cut:
    """A cut of this size, in which the spot lies at `place_px`.

    A crop's negatives all lie near its mirrored edge, so half of all cuts get such an edge close by.
    """
    sample, point = spot
    pixels, stored_mpp = load_pixels(sample, mpp)
    if rng.random() < 0.5:
        sample, point, pixels = _trimmed(sample, point, pixels, stored_mpp, rng)
    # Most negatives were stored at 20× and most mitoses at 40×, so that compression would tell them apart.
    if stored_mpp > sample.mpp and pixels.size and rng.random() < 0.5:
        pixels = _compressed_around(pixels, point / stored_mpp, int(size.max()), rng)
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    to_um = turn * np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.05, 2)) * (1, rng.choice((-1, 1))) * mpp
    corner_um = point - to_um @ place_px
    pixels = cv2.warpAffine(
        pixels,
        np.column_stack([to_um / stored_mpp, (corner_um + to_um @ (0.5, 0.5)) / stored_mpp - 0.5]),
        size.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    if rng.random() < _SOFTER_SHARE:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.3))
    return Cut(pixels, sample, corner_um, to_um)


def _compressed_around(
    pixels: np.ndarray, xy: np.ndarray, reach_px: int, rng: np.random.Generator
) -> np.ndarray:
    x, y = np.clip(xy.astype(int), 0, pixels.shape[1::-1])
    part = np.s_[max(0, y - reach_px) : y + reach_px, max(0, x - reach_px) : x + reach_px]
    pixels = pixels.copy()
    pixels[part] = compressed(pixels[part], int(rng.integers(70, 96)))
    return pixels


def _trimmed(
    sample: Sample, point: np.ndarray, pixels: np.ndarray, mpp: float, rng: np.random.Generator
) -> tuple[Sample, np.ndarray, np.ndarray]:
    """The image with new edges close to the point, on two sides."""
    near, far = rng.uniform(5, 14, 2), np.full(2, 40.0)
    is_before = rng.random(2) < 0.5
    low = np.maximum(0, (point - np.where(is_before, near, far)) / mpp).astype(int)
    high = ((point + np.where(is_before, far, near)) / mpp).astype(int)
    pixels = pixels[low[1] : high[1], low[0] : high[0]]
    marks = {name: getattr(sample, name) - low * mpp for name in ("mitoses_um", "lookalikes_um", "unsure_um")}
    return replace(sample, size_um=np.multiply(pixels.shape[1::-1], mpp), **marks), point - low * mpp, pixels
