"""Fitting how a judge's logits join the detector's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from mitocount.datasets.dataset import Sample
from mitocount.detection.cascade import Cascade, cut_patch, look
from mitocount.evaluation.validation import (
    DENSITY_PER_MM2,
    detect_samples,
    framed,
    open_area_mm2,
    subtypes_at,
    to_framed_px,
)
from mitocount.models.config import Judging
from mitocount.models.peaks import Network, logit

_LEAST_OF_A_SUBTYPE = 10
# False alarms that the first network may pass on. The judge's share of the time grows with them.
_SCREENED_PER_MM2 = 300


class Looks(NamedTuple):
    """How a judge is to be run."""

    patch_px: int
    views: int
    has_features: bool = False  # and before them the logit of being atypical
    atypical: tuple[float, float] | None = None  # stays if the images have too few subtypes


def fit_judging(
    earlier: Cascade, network: Network, looks: Looks, samples: list[Sample], mpp: float
) -> Judging:
    """Mitoses are weighed to a real density, so that the score reads as a probability there."""
    found = list(detect_samples(earlier, samples, mpp))
    area_mm2, mitoses = open_area_mm2(samples), sum(len(s.mitoses_um) for s in samples)
    alarms = np.sort(np.concatenate([peaks[~hits, 2] for _, peaks, hits in found]))[::-1]
    last = min(len(alarms), int(_SCREENED_PER_MM2 * area_mm2))
    least_score = round(float(np.append(alarms, earlier.least_score)[last]), 4)
    judging = Judging(
        least_score=least_score, patch_px=looks.patch_px, views=looks.views, atypical=looks.atypical
    )
    if not (passed := list(_passed(found, network, judging, mpp))):
        return judging
    peaks, maps, hits, subtypes = map(np.concatenate, zip(*passed, strict=True))
    if looks.has_features:
        judging = judging.but(features=max(0, maps.shape[1] - 2))
    if len(set(hits)) == 2:
        weights = np.where(hits, DENSITY_PER_MM2 * area_mm2 / mitoses, 1)
        fit = LogisticRegression().fit(np.column_stack([logit(peaks[:, 2]), maps[:, 0]]), hits, weights)
        first, second, bias = _terms(fit)
        judging = judging.but(detector_weight=first, judge_weight=second, bias=bias)
    known = hits & ~np.isnan(subtypes)
    if (
        judging.features
        and np.bincount(subtypes[known].astype(int), minlength=2).min() >= _LEAST_OF_A_SUBTYPE
    ):
        fit = LogisticRegression(class_weight="balanced").fit(maps[known, 1:2], subtypes[known])
        judging = judging.but(atypical=_terms(fit))
    return judging


def _passed(
    found: list[tuple[Sample, np.ndarray, np.ndarray]], network: Network, judging: Judging, mpp: float
) -> Iterator[tuple[np.ndarray, ...]]:
    for sample, peaks, hits in found:
        if (passed := peaks[:, 2] >= judging.least_score).any():
            image, xy_um = framed(sample, mpp), peaks[passed, :2]
            patches = [cut_patch(image, xy, judging.patch_px) for xy in to_framed_px(sample, mpp, xy_um)]
            maps = look(network, np.stack(patches), range(judging.views)).mean(0)
            yield peaks[passed], maps, hits[passed], subtypes_at(sample, xy_um)


def _terms(fit: LogisticRegression) -> tuple[float, ...]:
    return tuple(np.r_[fit.coef_[0], fit.intercept_].astype(float).round(4).tolist())
