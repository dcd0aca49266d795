"""Telling H&E from glass and from other kinds of image, and restoring it where it has faded."""

from functools import lru_cache

import cv2
import numpy as np

from mitocount.base.errors import MitocountError

_WHITE = (255.0, 255.0, 255.0)
_LEAST_STAIN = 5
_LEAST_COLOUR = 12
_LEAST_PINK_SHARE = 0.35
_SAMPLE_PIXELS = 250_000

MOST_GAIN = 8.0  # beyond it, the steps of 8 bits and of JPEG grow as large as chromosomes
# The density of a tile's darkest nuclei in green, and what it is raised to. Most fresh tumour is above 1.6.
_FADED, _RESTORED = (1.35, 1.6), (2.2, 1.6)
_LEAST_SAMPLE = 200


def _sample(pixels: np.ndarray) -> np.ndarray:
    step = max(1, round((pixels.size / 3 / _SAMPLE_PIXELS) ** 0.5))
    return np.ascontiguousarray(pixels[::step, ::step])


def glass_color(pixels: np.ndarray) -> tuple[float, ...]:
    """The colour of bright, even, nearly grey areas, which scanners tint."""
    sample = _sample(pixels)
    darkest, kernel = sample.min(-1), np.ones((5, 5))
    even = cv2.morphologyEx(darkest, cv2.MORPH_GRADIENT, kernel) <= 6
    glass = sample[even & (darkest >= 190) & (darkest < 255) & (np.ptp(sample, axis=-1) <= 20)]
    if len(glass) <= 0.02 * darkest.size:
        return _WHITE
    # The palest of them, since faded tissue can be as even.
    return tuple(np.median(glass[glass[:, 1] >= np.percentile(glass[:, 1], 90) - 4], 0))


def stained(pixels: np.ndarray, glass: tuple[float, ...] = _WHITE) -> np.ndarray:
    """Both dyes absorb green most. Dust, shadows, and black or green ink do not."""
    red, green, blue = (255 / channel for channel in glass)
    return cv2.transform(pixels, np.array([[red / 2, -green, blue / 2]])) >= _LEAST_STAIN


def density(pixels: np.ndarray, glass: tuple[float, ...]) -> np.ndarray:
    """The optical density of each colour, as a natural logarithm. Layers of dye add up in it."""
    return cv2.LUT(pixels, _densities(glass)[None])


@lru_cache(8)
def _densities(glass: tuple[float, ...]) -> np.ndarray:
    return np.log(np.add(glass, 1) / np.arange(1, 257)[:, None]).astype(np.float32)


def gain_for(pixels: np.ndarray, glass: tuple[float, ...]) -> float:
    """By how much the density must grow for these pixels to look freshly stained."""
    counts = np.bincount(pixels[..., 1].ravel(), minlength=256)
    green = _densities(glass)[:, 1]
    darker = np.cumsum(counts[green > 0.04])
    if not len(darker) or darker[-1] < _LEAST_SAMPLE:
        return 1.0
    darkest = green[np.searchsorted(darker, 0.003 * darker[-1])]
    return max(1.0, float(np.interp(darkest, _FADED, _RESTORED) / darkest))


def strengthened(pixels: np.ndarray, glass: tuple[float, ...], gain: float) -> np.ndarray:
    table = np.add(glass, 1) * np.exp(-np.maximum(_densities(glass) * gain, _densities(glass))) - 1
    return cv2.LUT(pixels, table.round().clip(0, 255).astype(np.uint8)[None])


def looks_swapped(pixels: np.ndarray, glass: tuple[float, ...]) -> bool:
    """Nuclei are bluer than what lies around them. With red and blue swapped, nearly none is.

    Blood and pigment are dark and red too, but beside them the nuclei stay blue, and the cytoplasm pink.
    """
    if pixels.size < 12 * _LEAST_SAMPLE:
        return False
    red, green, blue = density(np.ascontiguousarray(pixels[:, ::3]), glass)[0].T
    order = np.flatnonzero(green > 0.1 * green.max(initial=0.5))
    if len(order) < _LEAST_SAMPLE:
        return False
    order = order[np.argsort((red + blue)[order])]
    pale, dark = order[: len(order) // 2], order[-len(order) // 20 :]
    around = (red - blue)[pale].sum() / green[pale].sum()
    nuclei = np.sort((red - blue)[dark] / green[dark])[len(dark) * 3 // 4]
    has_nuclei = green[dark].mean() > 1.8 * green[pale].mean()
    return bool(has_nuclei and around > -0.2 and nuclei < min(around, 0.75 * around) - 0.03)


def holds_ycbcr(pixels: np.ndarray) -> bool:
    """In true colours, green varies about as much as red. Cb is nearly even, and near the middle."""
    (_, mean, *_), (first, second, *_) = (each.ravel() for each in cv2.meanStdDev(pixels))
    return bool(abs(mean - 128) < 35 and second < 0.5 * first)


def not_brightfield(name: str) -> MitocountError:
    return MitocountError(
        name, "it is a fluorescence or other non-H&E image, not 8-bit brightfield colour", "Use an H&E scan"
    )


def check_brightfield(name: str, pixels: np.ndarray) -> None:
    """Fluorescence is light on black. Brightfield, even beside black padding, has light in every channel."""
    sample = _sample(pixels)
    sample = sample[sample.min(-1) < 255]
    lit = sample[sample.max(-1) > 8]
    if len(sample) and not len(lit):
        raise MitocountError(name, "it is blank: every pixel is black", "Check the scan")
    if len(lit) and np.median(sample.min(-1)) < 15 and np.mean(lit.min(-1) > 70) < 0.1:
        raise not_brightfield(name)
    if len(lit) > _LEAST_SAMPLE and holds_ycbcr(lit[None]):
        raise MitocountError(
            name,
            "its colours are false: YCbCr was read as RGB",
            "Count the file itself, with 'mitocount count'",
        )


def check_h_and_e(name: str, pixels: np.ndarray, glass: tuple[float, ...]) -> None:
    """An immunostain is brown on blue. Without eosin, little of it is pink or purple."""
    red, green, blue = (_sample(pixels).reshape(-1, 3) * (255 / np.array(glass))).T
    spread = np.ptp([red, green, blue], axis=0)
    coloured = spread > _LEAST_COLOUR
    pink = (red - green > 0.1 * spread) & (blue - green > -0.15 * spread)
    if coloured.sum() > 0.002 * len(red) and pink[coloured].mean() < _LEAST_PINK_SHARE:
        raise MitocountError(
            name,
            "it is not H&E: it shows almost no eosin, as in an immunostain or fluorescence",
            "Use the H&E slide",
        )
