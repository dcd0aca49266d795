"""What another laboratory does to a cell: its colours, its scanner's compression, and pigment.

Public mitoses and negatives come from different laboratories. A network learns any such difference that
is left, in place of what a mitosis looks like.
"""

import cv2
import numpy as np
import simplejpeg

DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
# Optical densities, in red, green and blue.
_FORMALIN, _MELANIN = np.array([1.5, 1.8, 2.1]), np.array([0.55, 0.9, 1.35])


def compressed(pixels: np.ndarray, quality: int) -> np.ndarray:
    coded = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorsubsampling="420")
    return simplejpeg.decode_jpeg(coded)


def in_colours_of(pixels: np.ndarray, other: np.ndarray) -> np.ndarray:
    """With the other image's hue, and part of its depth of stain."""
    density = cv2.LUT(pixels, DENSITY)
    gain = np.add(cv2.mean(cv2.LUT(other, DENSITY))[:3], 0.05) / np.add(cv2.mean(density)[:3], 0.05)
    depth = gain.prod() ** (1 / 3)
    gain *= np.clip(depth**0.5, 0.7, 1.4) / depth
    return cv2.convertScaleAbs(cv2.exp(cv2.transform(density, -np.diag(gain))), alpha=255)


def with_pigment(pixels: np.ndarray, places_px: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A clump of formalin pigment or melanin at each place, for pixels of about 0.5 µm."""
    cover = np.zeros(pixels.shape[:2], np.uint8)
    for place in places_px:
        spread = rng.uniform(0.7, 4.5, 2)
        for x, y in (16 * (place + rng.normal(0, spread, (rng.integers(2, 30), 2)))).astype(int).tolist():
            cv2.circle(
                cover, (x, y), int(rng.integers(4, 26)), int(rng.integers(150, 256)), -1, cv2.LINE_AA, 4
            )
    share = cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.4, 0.8))[..., None] / 255
    density = (_FORMALIN if rng.random() < 0.6 else _MELANIN) * rng.uniform(0.7, 1.5) + rng.normal(0, 0.08, 3)
    if rng.random() < 0.5:  # it hides what lies under it
        return (pixels * (1 - share) + 255 * np.exp(-density) * share).astype(np.uint8)
    return (pixels * np.exp(-density * share)).astype(np.uint8)
