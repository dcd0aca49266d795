"""Training images, patched together from small cuts of the dataset.

Public crops are 32 µm wide with their mitosis in the centre, so every negative in them lies near an
edge. Whatever marks that edge, such as a mirror, teaches the network that any nucleus in unbroken
tissue is a mitosis. So cuts stay inside their image, and are small enough that a mitosis falls
anywhere in them, and negatives are cut and joined in the same way.
"""

from itertools import pairwise

import cv2
import numpy as np

from mitocount.detection.peaks import STRIDE_PX
from mitocount.training.augment import rescan, restain
from mitocount.training.dataset import Sample, load_pixels

_CUT_CELLS = (4, 4, 4, 5, 5)
SIDE_PX = sum(_CUT_CELLS) * STRIDE_PX
_BLEND_PX = 3
_POSITIVE_UM, _UNSURE_UM = 3.0, 6.5

Spot = tuple[Sample, np.ndarray]  # a place in an image, in µm


class Mosaics:
    def __init__(self, samples: list[Sample], mpp: float) -> None:
        self.mpp = mpp
        self.mitoses = [(sample, point) for sample in samples for point in sample.mitoses_um]
        self.lookalikes = [(sample, point) for sample in samples for point in sample.lookalikes_um]
        self.false_alarms: list[Spot] = []
        self.backgrounds = [sample for sample in samples if sample.has_negatives]
        # By the root of the area, so that a few large images do not drown the rest.
        self._background_odds = np.cumsum([sample.area_mm2**0.5 for sample in self.backgrounds])

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A mosaic, and for each cell its label, that label's weight, an x and y offset and their weight."""
        canvas = np.zeros((SIDE_PX + 2 * _BLEND_PX,) * 2 + (3,), np.float32)
        cover = np.zeros((*canvas.shape[:2], 1), np.float32)
        targets = np.zeros((5, SIDE_PX // STRIDE_PX, SIDE_PX // STRIDE_PX), np.float32)
        for top, bottom in _cuts(rng):
            for left, right in _cuts(rng):
                size = np.array([right - left, bottom - top]) * STRIDE_PX
                pixels, targets[:, top:bottom, left:right] = self._cut(self._spot(rng), size, rng)
                fade = np.outer(*(_fade(side) for side in pixels.shape[:2]))[..., None]
                place = np.s_[top * STRIDE_PX :, left * STRIDE_PX :]
                canvas[place][: len(fade), : fade.shape[1]] += pixels * fade
                cover[place][: len(fade), : fade.shape[1]] += fade
        inner = np.s_[_BLEND_PX:-_BLEND_PX, _BLEND_PX:-_BLEND_PX]
        mosaic = (canvas[inner] / cover[inner] + 0.5).astype(np.uint8)
        return rescan(restain(mosaic, rng), rng), targets

    def _spot(self, rng: np.random.Generator) -> Spot:
        draw = rng.random()
        if draw < 0.30:
            return _pick(self.mitoses, rng)
        if draw < 0.40 and self.lookalikes:
            return _pick(self.lookalikes, rng)
        if draw < 0.75 and self.false_alarms:
            return _pick(self.false_alarms, rng)
        if not self.backgrounds:
            return _pick(self.lookalikes or self.mitoses, rng)
        odds = self._background_odds
        sample = self.backgrounds[np.searchsorted(odds, rng.random() * odds[-1])]
        return sample, rng.random(2) * sample.size_um

    def _cut(self, spot: Spot, size: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        sample, point = spot
        pixels, mpp = load_pixels(sample, self.mpp)
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.12)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.05, 2)) * (1, rng.choice((-1, 1)))
        to_um = turn * stretch * self.mpp
        reach = np.minimum(np.abs(to_um) @ size, sample.size_um) / 2
        low, high = (np.clip(point + side * 0.8 * reach, reach, sample.size_um - reach) for side in (-1, 1))
        origin = low + rng.random(2) * (high - low) - to_um @ size / 2
        corner = (origin + to_um @ np.full(2, 0.5 - _BLEND_PX)) / mpp - 0.5
        cut = cv2.warpAffine(
            pixels,
            np.column_stack([to_um / mpp, corner]),
            (size + 2 * _BLEND_PX).tolist(),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        columns, rows = (np.arange(STRIDE_PX / 2, side, STRIDE_PX) for side in size)
        targets = _targets(sample, np.stack(np.meshgrid(columns, rows), -1) @ to_um.T + origin, to_um)
        rim = np.ones(targets.shape[1:], bool)
        rim[1:-1, 1:-1] = False
        targets[1][rim] *= 0.5  # the seam may have cut away what tells
        if rng.random() < 0.02:  # glass, and the white beyond a slide's edge
            cut[:], targets[:], targets[1] = 255, 0, 1
        return restain(cut, rng, 0.4), targets


def _targets(sample: Sample, cells_um: np.ndarray, to_um: np.ndarray) -> np.ndarray:
    targets = np.zeros((5, *cells_um.shape[:2]), np.float32)
    if sample.has_negatives:
        targets[1] = 1
    if len(sample.lookalikes_um):
        targets[1][_nearest(cells_um, sample.lookalikes_um)[1] < _UNSURE_UM] = 1
    if len(sample.unsure_um):
        targets[1][_nearest(cells_um, sample.unsure_um)[1] < 1.5 * _UNSURE_UM] = 0
    if len(sample.mitoses_um):
        away, distance = _nearest(cells_um, sample.mitoses_um)
        near = distance < _UNSURE_UM
        targets[0] = distance <= _POSITIVE_UM
        targets[1][near] = targets[0][near]
        targets[2:4] = np.moveaxis(away @ np.linalg.inv(to_um).T, -1, 0) / STRIDE_PX
        targets[4] = near
    return targets


def _nearest(cells_um: np.ndarray, points_um: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    away = points_um[np.square(points_um - cells_um[:, :, None]).sum(-1).argmin(-1)] - cells_um
    return away, np.hypot(away[..., 0], away[..., 1])


def _pick(spots: list[Spot], rng: np.random.Generator) -> Spot:
    return spots[rng.integers(len(spots))]


def _cuts(rng: np.random.Generator) -> list[tuple[int, int]]:
    return list(pairwise([0, *np.cumsum(rng.permutation(_CUT_CELLS))]))


def _fade(length: int) -> np.ndarray:
    steps = np.arange(length, dtype=np.float32) + 0.5
    return np.minimum(np.minimum(steps, steps[::-1]) / (2 * _BLEND_PX), 1)
