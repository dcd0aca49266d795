"""Training images for the box detectors.

A dataset's patch serves as it is, turned and flipped. Smaller images, such as public crops, are cut off
centre and tiled together, so that a mitosis can fall anywhere.
"""

import math
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from mitocount.datasets.dataset import Sample, pixels_around
from mitocount.figures.figure import MERGE_RADIUS_UM
from mitocount.figures.matching import HIT_RADIUS_UM

NO_SCANNER = -1
_CUT_SHARE = 0.65  # of a small image's side
_WHOLE_SHARE = 0.85  # an image that is this near the patch's size is not tiled
_MITOSIS_ODDS, _LOOKALIKE_ODDS = 0.6, 0.15


class Patch(NamedTuple):
    pixels: np.ndarray
    mitoses_px: np.ndarray
    lookalikes_px: np.ndarray
    known: np.ndarray  # for each pixel, whether a find there that is no marked mitosis is surely false
    scanner: int


class _Pool:
    def __init__(self, samples: list[Sample]) -> None:
        self.mitoses = [(sample, point) for sample in samples for point in sample.mitoses_um]
        self.lookalikes = [(sample, point) for sample in samples for point in sample.lookalikes_um]
        self.backgrounds = [sample for sample in samples if sample.has_negatives]
        self.size = len(self.mitoses) + len(self.lookalikes) + len(self.backgrounds)

    def spot(self, rng: np.random.Generator) -> tuple[Sample, np.ndarray]:
        draw = rng.random()
        spots = self.mitoses if draw < _MITOSIS_ODDS else []
        spots = spots or (self.lookalikes if draw < _MITOSIS_ODDS + _LOOKALIKE_ODDS else [])
        if not spots and self.backgrounds:
            sample = self.backgrounds[rng.integers(len(self.backgrounds))]
            return sample, rng.random(2) * sample.size_um
        spots = spots or self.mitoses or self.lookalikes
        return spots[rng.integers(len(spots))]


class Patches:
    def __init__(self, samples: list[Sample], mpp: float, side_px: int) -> None:
        self.mpp, self.side_px = mpp, side_px
        self.scanners = sorted({sample.scanner for sample in samples} - {""})
        # One patch shows one scanner, and its cuts are of one size.
        groups = defaultdict(list)
        for sample in samples:
            groups[sample.scanner, self._cut_px(sample)].append(sample)
        self.pools = [(key, pool) for key, group in groups.items() if (pool := _Pool(group)).size]
        # A small cut shows less, so fewer patches go round its pool.
        sizes = np.array([pool.size * (cut_px / side_px) ** 2 for (_, cut_px), pool in self.pools])
        self.odds = sizes / sizes.sum()
        self.per_epoch = math.ceil(
            sum(len({s for s, _ in pool.mitoses}) * (cut / side_px) ** 2 for (_, cut), pool in self.pools)
        )

    def _cut_px(self, sample: Sample) -> int:
        side = sample.size_um.min() / self.mpp
        return (
            self.side_px if side >= _WHOLE_SHARE * self.side_px else max(8, int(_CUT_SHARE * side) // 8 * 8)
        )

    def draw(self, rng: np.random.Generator) -> Patch:
        (scanner, cut_px), pool = self.pools[rng.choice(len(self.pools), p=self.odds)]
        count = 1 if cut_px == self.side_px else self.side_px // cut_px + 2
        pixels = np.empty((count * cut_px, count * cut_px, 3), np.uint8)
        known = np.empty(pixels.shape[:2], np.uint8)
        start = rng.integers(min(cut_px, len(pixels) - self.side_px + 1), size=2)
        mitoses, lookalikes = [], []
        for corner in product(range(0, len(pixels), cut_px), repeat=2):
            place = np.s_[corner[1] : corner[1] + cut_px, corner[0] : corner[0] + cut_px]
            pixels[place], known[place], found, others = self._cut(*pool.spot(rng), cut_px, rng)
            mitoses.append(found + corner - start)
            lookalikes.append(others + corner - start)
        window = np.s_[start[1] : start[1] + self.side_px, start[0] : start[0] + self.side_px]
        return Patch(
            np.ascontiguousarray(pixels[window]),
            _inside(np.vstack(mitoses), self.side_px),
            _inside(np.vstack(lookalikes), self.side_px),
            known[window] > 0,
            self.scanners.index(scanner) if scanner else NO_SCANNER,
        )

    def _cut(
        self, sample: Sample, point_um: np.ndarray, side_px: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        reach = np.minimum(side_px * self.mpp, sample.size_um) / 2
        low, high = (np.clip(point_um + way * 0.9 * reach, reach, sample.size_um - reach) for way in (-1, 1))
        centre_um = low + rng.random(2) * (high - low)
        to_um = np.eye(2)[rng.permutation(2)] * rng.choice((-1, 1), 2) * self.mpp
        origin_um = centre_um - to_um @ np.full(2, side_px / 2)
        mitoses, lookalikes, unsure = (
            (marks - origin_um) @ np.linalg.inv(to_um).T
            for marks in (sample.mitoses_um, sample.lookalikes_um, sample.unsure_um)
        )
        shown = _inside(mitoses, side_px)
        known = np.full((side_px, side_px), sample.has_negatives, np.uint8)
        for marks, radius_um, is_known in (
            (lookalikes, HIT_RADIUS_UM, True),
            (mitoses, MERGE_RADIUS_UM, False),  # the cut's edge may have left only part of one
            (shown, MERGE_RADIUS_UM if sample.has_negatives else HIT_RADIUS_UM, True),
            (unsure, MERGE_RADIUS_UM, False),
        ):
            for centre in np.rint(marks).astype(int).tolist():
                cv2.circle(known, centre, round(radius_um / self.mpp), (is_known,), -1)
        return pixels_around(sample, centre_um, side_px, to_um), known, shown, _inside(lookalikes, side_px)


def _inside(points: np.ndarray, side_px: int) -> np.ndarray:
    return points[((points >= 0) & (points < side_px)).all(1)].astype(np.float32)
