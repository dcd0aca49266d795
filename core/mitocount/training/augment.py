"""Changes of stain and scanner that leave the labels true."""

import cv2
import numpy as np
import simplejpeg

# Optical density of haematoxylin and eosin (Ruifrok and Johnston 2001), and what is left over.
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_UNMIX = np.linalg.inv(_STAINS)
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)


def restain(pixels: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    amounts = np.exp(rng.normal(0, 0.17 * strength, 3) + rng.normal(0, 0.15 * strength))
    hues = _STAINS + rng.normal(0, 0.05 * strength, (3, 3))
    mix = np.column_stack([(_UNMIX @ (amounts[:, None] * hues)).T, rng.normal(0, 0.03 * strength, 3)])
    density = cv2.transform(cv2.LUT(pixels, _DENSITY), mix)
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
        quality = int(rng.integers(55, 96))
        pixels = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(pixels, quality, colorsubsampling="420"))
    return pixels
