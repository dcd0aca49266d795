"""Finding pen ink and folds on an overview. Both hide mitoses, and ink on glass passes for tissue.

The limits on colour lie just outside the optical densities of H&E from many laboratories.
"""

import cv2
import numpy as np

from mitocount.slides.stain import density

CELL = 2  # overview pixels, so 16 µm: wider than a nucleus, and narrower than any stroke
_LEAST_INK_CELLS = 12
_EVEN, _TEXTURED = 0.005, 0.012
_THINNEST_TISSUE = 0.15
_WIDEST_STROKE_CELLS = 75
_AROUND_FOLD_CELLS = 63
_SHORTEST_FOLD_CELLS = 25


def densities(overview: np.ndarray, glass: tuple[float, ...]) -> np.ndarray:
    """Of red, green and blue, for each cell."""
    even = cv2.copyMakeBorder(
        overview, 0, -len(overview) % CELL, 0, -overview.shape[1] % CELL, cv2.BORDER_REPLICATE
    )
    return density(cv2.resize(even, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA), glass)


def find_ink(cells: np.ndarray) -> np.ndarray:
    """A stroke is grown from places that cannot be H&E into those that only might be."""
    red, green, blue = cv2.split(cv2.blur(cells, (3, 3)))
    # Both dyes absorb green more than red or blue.
    ink = (red > 0.3) & (red > green + 0.05)
    ink |= (red > 0.75 * green) & (red - blue > np.maximum(0.35, 0.25 + 0.22 * green))
    ink = _grown(ink, ink | ((red > 0.6 * green) & (red - blue > 0.33)), 0.1)
    grey = np.minimum(red, blue)
    ink |= _grown(grey > np.maximum(1.2, 0.77 * green), grey > np.maximum(1.2, 0.6 * green), 0.1)
    # Blood and bone are red too, but less purely so, and never as even as ink on glass.
    is_red = (blue - red > 0.35) & (blue > 0.6 * green) & (red < 0.35 * green)
    # Violet is the colour of nuclei, so it is known only on glass, where it is even. A stroke that runs
    # on over tissue is let be: it cannot be told from dark tumour.
    is_violet = (green > 0.7) & (red > 0.3 * green) & (red - blue > 0.1)
    if is_red.any() or is_violet.any():
        is_even = _texture(np.exp(-cells[..., 1])) + _texture(cells[..., 0]) < _EVEN
        is_pure = (blue > 0.87 * green) & (red < 0.22 * green)
        ink |= _grown(is_red & (is_even | is_pure), is_red, 0.15)
        if (violet := _grown(is_violet & is_even)).any():
            is_as_dark = (cells > 0.85 * np.median(cells[violet], 0)).all(-1)
            ink |= _widened(_grown(_widened(violet, 9) & is_as_dark, is_as_dark, 0.9), 3)
    return _widened(ink, 3)


def hidden_tissue(ink: np.ndarray, cells: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """The ink that has tissue under it: it shows through, or it lies on both sides."""
    if not ink.any():
        return ink
    inside = ~_widened(~np.pad(ink, 1), 11)[1:-1, 1:-1]  # the edge of a stroke is no texture
    # Ink adds to the density and leaves its variation as it was, which shows in the colour that passes best.
    is_textured = _texture(np.minimum.reduce(cv2.split(cells))) > _TEXTURED
    middle = _grown(inside & (~_widened(~is_textured, 5) | _darker_than_its_stroke(inside, cells)))
    shows = ink & _widened(middle, 3)
    shows |= ink & _closed(shows | tissue, 13) & _widened(middle, 15)
    shows = _grown(shows & _widened(tissue, 5), shows)
    between = _closed(tissue, _WIDEST_STROKE_CELLS) & ~tissue & (ink | ~_widened(tissue, 5))
    count, gaps = cv2.connectedComponents(between.view(np.uint8), connectivity=4)
    is_covered = np.bincount(gaps[ink], minlength=count) > 0.8 * np.bincount(gaps.ravel(), minlength=count)
    is_covered[0] = False
    return shows | (is_covered[gaps] & ink)


def _darker_than_its_stroke(ink: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The palest part of a stroke lies on glass, if any does."""
    count, strokes = cv2.connectedComponents(ink.view(np.uint8))
    palest, green = np.full(count, np.inf), cv2.blur(cells[..., 1], (3, 3))
    np.minimum.at(palest, strokes[ink], green[ink])
    return green > palest.take(strokes.astype(int)) + _THINNEST_TISSUE


def find_folds(cells: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Long, narrow bands with two or three layers of the tissue beside them.

    A cord of tumour in stroma is as dark, but bluer than its sides. A fold has their hue.
    """
    folds = np.zeros(tissue.shape, bool)
    green, weight = cells[..., 1] * tissue, tissue.astype(np.float32)
    total, share = (cv2.blur(each, (_AROUND_FOLD_CELLS,) * 2) for each in (green, weight))
    near = cv2.blur(green, (3, 3))
    is_dark = (near > 0.65) & (near * share > 1.35 * total)
    dark = cv2.morphologyEx(is_dark.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.medianBlur(dark, 3))
    for label in np.flatnonzero(stats[1:, 2:4].max(1) >= 0.7 * _SHORTEST_FOLD_CELLS) + 1:
        x, y, width, height, area = stats[label]
        box = np.s_[max(0, y - 8) : y + height + 8, max(0, x - 8) : x + width + 8]
        band = labels[box] == label
        length = max(cv2.minAreaRect(np.argwhere(band))[1])
        sides = _widened(band, 13) & ~_widened(band, 5)
        # Narrow, even in width, and neither branched nor along the tissue's edge.
        widest = 2 * cv2.distanceTransform(np.pad(band, 1).astype(np.uint8), cv2.DIST_L2, 3).max()
        is_band = length >= max(_SHORTEST_FOLD_CELLS, 3.5 * widest) and 0.5 < area / (length * widest) < 1.5
        if is_band and sides.any() and tissue[box][sides].mean() > 0.65:
            layers = cells[box][band].mean(0) / np.maximum(0.01, cells[box][sides & tissue[box]].mean(0))
            if 1.6 < layers[1] < 3.3 and np.ptp(layers) < 0.12 * layers[1]:
                folds[box] |= _widened(band, 3)
    return folds


def _texture(values: np.ndarray) -> np.ndarray:
    return cv2.blur(np.abs(values - cv2.blur(values, (3, 3))), (3, 3))


def _grown(seeds: np.ndarray, within: np.ndarray | None = None, least_share: float = 0) -> np.ndarray:
    """The patches of `within`, or else of the seeds, that hold more than a speck of seed."""
    if not seeds.any():
        return seeds
    count, labels, stats, _ = cv2.connectedComponentsWithStats(
        (seeds if within is None else within).view(np.uint8)
    )
    least = np.maximum(_LEAST_INK_CELLS, least_share * stats[:, cv2.CC_STAT_AREA])
    return (np.bincount(labels[seeds], minlength=count) >= least)[labels]


def _closed(mask: np.ndarray, side: int) -> np.ndarray:
    return ~_widened(~_widened(np.pad(mask, side), side), side)[side:-side, side:-side]


def _widened(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side))) > 0
