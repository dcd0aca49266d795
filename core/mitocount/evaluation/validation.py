"""Scoring a network on held-out cases as it would fare in a real tumour."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from mitocount.datasets.dataset import Sample, load_pixels
from mitocount.datasets.marks import near
from mitocount.detection.cascade import Cascade
from mitocount.figures.figure import MERGE_RADIUS_UM, distinct
from mitocount.figures.matching import hits_by_rank
from mitocount.models.peaks import STRIDE_PX, sigmoid

# Crops hold about 1,000 mitoses per mm² and tumours 1 to 50, so false alarms are weighed by area.
DENSITY_PER_MM2 = 20.0
OFFERED_PER_MITOSIS = 3.5
LEAST_SCORE = 0.02
RIM_UM = 4
_F1_SLACK = 0.02
_MARGIN_PX = 2 * STRIDE_PX


@dataclass(frozen=True)
class Validation:
    mitosis_threshold: float
    candidate_threshold: float
    f1: float
    recall: float
    candidate_recall: float
    false_alarms_per_mm2: float
    mitoses: int
    area_mm2: float
    atypical_balanced_accuracy: float | None = None  # among the counted mitoses whose subtype is known


def detect_samples(
    cascade: Cascade, samples: list[Sample], mpp: float
) -> Iterator[tuple[Sample, np.ndarray, np.ndarray]]:
    """Each sample with its peaks in µm, and which of those are hits. One on a disputed point is left out."""
    by_size = defaultdict(list)
    for sample in samples:
        by_size[_size_px(sample, mpp)].append(sample)
    for size, group in by_size.items():
        waiting = iter(group)
        while batch := list(islice(waiting, max(1, 2**18 // (size[0] * size[1])))):
            found = cascade(np.stack([framed(sample, mpp) for sample in batch]))
            for sample, peaks in zip(batch, found, strict=True):
                peaks[:, :2] = (peaks[:, :2] - _MARGIN_PX) * sample.size_um / size
                peaks = peaks[((peaks[:, :2] >= 0) & (peaks[:, :2] <= sample.size_um)).all(1)]
                peaks = peaks[distinct(peaks[:, :2], peaks[:, 2])]
                hits = hits_by_rank(sample.mitoses_um, peaks[:, :2], peaks[:, 2])
                kept = hits | ~near(peaks[:, :2], sample.unsure_um)
                yield sample, peaks[kept], hits[kept]


def _size_px(sample: Sample, mpp: float) -> tuple[int, ...]:
    return tuple(np.rint(sample.size_um / mpp).astype(int).tolist())


def framed(sample: Sample, mpp: float) -> np.ndarray:
    """The image at the model's pixel size, with white around it as at a slide's edge."""
    pixels = cv2.resize(load_pixels(sample, mpp)[0], _size_px(sample, mpp))
    return np.pad(pixels, [(_MARGIN_PX,) * 2] * 2 + [(0, 0)], constant_values=255)


def to_framed_px(sample: Sample, mpp: float, xy_um: np.ndarray) -> np.ndarray:
    return xy_um / sample.size_um * _size_px(sample, mpp) + _MARGIN_PX


def open_area_mm2(samples: list[Sample]) -> float:
    """Where a false alarm could show: not on an image's rim, nor beside a mitosis. Little of a crop is."""
    taken_um2 = math.pi * MERGE_RADIUS_UM**2
    inner_um2 = ((s.size_um - 2 * RIM_UM).clip(0).prod() - taken_um2 * len(s.mitoses_um) for s in samples)
    return sum(
        s.area_mm2 * max(um2 / s.size_um.prod(), 0.1) for um2, s in zip(inner_um2, samples, strict=True)
    )


def validate(cascade: Cascade, samples: list[Sample], mpp: float) -> Validation:
    """Choose both thresholds on the samples in which every mitosis is marked."""
    samples = [sample for sample in samples if sample.is_scorable]
    found = list(detect_samples(cascade, samples, mpp))
    peaks, hits = np.vstack([each[1] for each in found]), np.concatenate([each[2] for each in found])
    mitoses = sum(len(sample.mitoses_um) for sample in samples)
    scored = choose_thresholds(peaks[:, 2], hits, mitoses=mitoses, area_mm2=open_area_mm2(samples))
    subtypes = np.concatenate([subtypes_at(sample, own[:, :2]) for sample, own, _ in found])
    told = hits & (peaks[:, 2] >= scored.mitosis_threshold) & ~np.isnan(peaks[:, 3])
    right = [(peaks[told & (subtypes == kind), 3] >= 0.5) == kind for kind in (0, 1)]
    if not all(map(len, right)):
        return scored
    return replace(scored, atypical_balanced_accuracy=round(float(np.mean([r.mean() for r in right])), 4))


def subtypes_at(sample: Sample, xy_um: np.ndarray) -> np.ndarray:
    """Of the nearest mitosis: 1 if it is atypical, 0 if normal, and NaN if that is not known."""
    if not sample.atypical:
        return np.full(len(xy_um), np.nan)
    return np.take(sample.atypical, np.square(xy_um[:, None] - sample.mitoses_um).sum(-1).argmin(1))


def choose_thresholds(scores: np.ndarray, hits: np.ndarray, *, mitoses: int, area_mm2: float) -> Validation:
    thresholds = sigmoid(np.arange(-4, 9, 0.02)).round(4)
    hit_counts, false_alarms = (
        len(kind) - np.searchsorted(np.sort(kind), thresholds) for kind in (scores[hits], scores[~hits])
    )
    recall = hit_counts / mitoses
    offered = recall + false_alarms / area_mm2 / DENSITY_PER_MM2
    f1 = 2 * recall / (1 + offered)
    # A handful of false alarms decides the best F1. New tissue gives more, and a hotspot gathers them.
    close = f1 >= f1.max() - _F1_SLACK
    close &= false_alarms == false_alarms[close].min()
    ties = np.flatnonzero(close & (f1 == f1[close].max()))
    best = ties[len(ties) // 2]
    low = min(best, np.count_nonzero(offered > OFFERED_PER_MITOSIS))
    values = (thresholds[best], thresholds[low], f1[best], recall[best], recall[low])
    a, b, c, d, e = (round(float(value), 4) for value in values)
    return Validation(
        a, b, c, d, e, round(float(false_alarms[best] / area_mm2), 2), mitoses, round(area_mm2, 3)
    )
