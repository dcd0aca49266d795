"""Training images, patched together from cuts of the dataset.

Public crops have their mitosis in the centre. Cuts are therefore turned, shifted and of uneven size,
and negatives are cut and joined in the same way, so that neither position nor seams tell anything.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from mitocount.datasets.dataset import Sample
from mitocount.models.peaks import STRIDE_PX
from mitocount.training.augment import Spot, cut_at, rescan, restain
from mitocount.training.disguises import with_pigment

SIDE_PX = 192
_BLEND_PX = 3
_SPECKLED_SHARE = 0.1
_POSITIVE_UM, _UNSURE_UM = 3.0, 6.5


class Mosaics:
    def __init__(self, samples: list[Sample], mpp: float) -> None:
        self.mpp = mpp
        self.mitoses = [(sample, point) for sample in samples for point in sample.mitoses_um]
        self.lookalikes = [(sample, point) for sample in samples for point in sample.lookalikes_um]
        self.false_alarms: list[Spot] = []
        self.backgrounds = [sample for sample in samples if sample.has_negatives]
        # By the root of the area, so that a few large images do not drown the rest.
        self._background_odds = np.cumsum([sample.area_mm2**0.5 for sample in self.backgrounds])
        self._by_case = defaultdict(list)
        for spot in self.mitoses:
            self._by_case[spot[0].case].append(spot)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A mosaic, and for each cell its label, that label's weight, an x and y offset and their weight."""
        canvas = np.zeros((SIDE_PX + 2 * _BLEND_PX,) * 2 + (3,), np.float32)
        cover = np.zeros((*canvas.shape[:2], 1), np.float32)
        targets = np.zeros((5, SIDE_PX // STRIDE_PX, SIDE_PX // STRIDE_PX), np.float32)
        # Mitoses of one case join almost without seams, as tissue does.
        mitoses = self._by_case[_pick(self.mitoses, rng)[0].case] if rng.random() < 0.3 else self.mitoses
        for top, bottom in _cuts(rng):
            for left, right in _cuts(rng):
                size = np.array([right - left, bottom - top]) * STRIDE_PX
                pixels, targets[:, top:bottom, left:right] = self._cut(self._spot(mitoses, rng), size, rng)
                fade = np.outer(*(_fade(side) for side in pixels.shape[:2]))[..., None]
                place = np.s_[top * STRIDE_PX :, left * STRIDE_PX :]
                canvas[place][: len(fade), : fade.shape[1]] += pixels * fade
                cover[place][: len(fade), : fade.shape[1]] += fade
        inner = np.s_[_BLEND_PX:-_BLEND_PX, _BLEND_PX:-_BLEND_PX]
        mosaic = (canvas[inner] / cover[inner] + 0.5).astype(np.uint8)
        mosaic = restain(mosaic, rng)
        if rng.random() < _SPECKLED_SHARE:
            cells = np.argwhere((targets[1] > 0) & (targets[4] == 0))[:, ::-1]
            mosaic = with_pigment(mosaic, (rng.permutation(cells)[:6] + 0.5) * STRIDE_PX, rng)
        return rescan(mosaic, rng), targets

    def _spot(self, mitoses: list[Spot], rng: np.random.Generator) -> Spot:
        draw = rng.random()
        if draw < 0.40:
            return _pick(mitoses if draw < 0.025 * len(mitoses) else self.mitoses, rng)
        if draw < 0.52 and self.lookalikes:
            return _pick(self.lookalikes, rng)
        if draw < 0.82 and self.false_alarms:
            return _pick(self.false_alarms, rng)
        if not self.backgrounds:
            return _pick(self.lookalikes or self.mitoses, rng)
        odds = self._background_odds
        sample = self.backgrounds[np.searchsorted(odds, rng.random() * odds[-1])]
        return sample, rng.random(2) * sample.size_um

    def _cut(self, spot: Spot, size: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        place = size * rng.uniform(0.2, 0.8, 2) + _BLEND_PX
        cut, sample, corner_um, to_um = cut_at(spot, place, size + 2 * _BLEND_PX, self.mpp, rng)
        columns, rows = (np.arange(STRIDE_PX / 2, side, STRIDE_PX) + _BLEND_PX for side in size)
        targets = _targets(sample, np.stack(np.meshgrid(columns, rows), -1) @ to_um.T + corner_um, to_um)
        rim = np.ones(targets.shape[1:], bool)
        rim[1:-1, 1:-1] = False
        targets[1][rim & (targets[0] > 0)] = 0  # the seam may have cut that figure away
        if rng.random() < 0.02:  # glass, and the white beyond a slide's edge
            cut[:], targets[:], targets[1] = 255, 0, 1
        return restain(cut, rng, 0.4), targets


def _targets(sample: Sample, cells_um: np.ndarray, to_um: np.ndarray) -> np.ndarray:
    targets = np.zeros((5, *cells_um.shape[:2]), np.float32)
    mirrored = np.abs(sample.size_um - np.abs(sample.size_um - np.abs(cells_um)))
    if sample.has_negatives:
        # Mirrored tissue counts too, or only the rim of a crop would ever be a negative beside a mirror.
        targets[1] = np.abs(mirrored - cells_um).max(-1) < 12
        if len(sample.mitoses_um):
            targets[1] *= _nearest(mirrored, sample.mitoses_um)[1] > _UNSURE_UM
    if len(sample.lookalikes_um):
        targets[1][_nearest(cells_um, sample.lookalikes_um)[1] < _UNSURE_UM] = 1
    if len(sample.unsure_um):
        targets[1][_nearest(mirrored, sample.unsure_um)[1] < 1.5 * _UNSURE_UM] = 0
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
    cells = SIDE_PX // STRIDE_PX
    return list(pairwise([0, *(np.arange(6, cells, 6) + rng.integers(-1, 2, 3)), cells]))


def _fade(length: int) -> np.ndarray:
    steps = np.arange(length, dtype=np.float32) + 0.5
    return np.minimum(np.minimum(steps, steps[::-1]) / (2 * _BLEND_PX), 1)
