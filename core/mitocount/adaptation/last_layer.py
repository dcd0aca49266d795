"""Refitting the last layer of a model's judge to a laboratory's verdicts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mitocount.adaptation.chances import Chances, logistic
from mitocount.adaptation.evidence import Review
from mitocount.adaptation.fitting import folds_of
from mitocount.adaptation.looking import MOST_SAMPLED, features_at, sampled
from mitocount.base.progress import Progress
from mitocount.detection.detector import Detector

_SHIFT_SPREAD = 2.0  # how far, in logits, a figure is expected to move
_LEAST_VERDICTS, _MOST_VERDICTS = 100, 2000  # the most keep the time within two minutes
_LEAST_GAIN = 0.02  # of the log loss


class Refit(NamedTuple):
    weights: np.ndarray
    held_out: np.ndarray  # for each slide, the weights that the other cases give


def with_new_layer(
    reviews: Sequence[Review], chances: Chances, cases: np.ndarray, detector: Detector, progress: Progress
) -> tuple[Chances, np.ndarray] | None:
    """With each slide scored by the weights of the other cases, and the weights from all of them."""
    most = min(MOST_SAMPLED, _MOST_VERDICTS // len(reviews))
    slides = [sampled(each, most) for each in chances.slides]

    def features(stage: str, of_judged: bool) -> list[np.ndarray]:
        found = []
        for done, (review, slide) in enumerate(zip(reviews, slides, strict=True)):
            progress(stage, done, len(reviews))
            assert review.pixels
            with review.pixels() as source:
                found.append(features_at(source, slide, slide.judged == of_judged, detector))
        return found

    judged, before = features("Trying the last layer", True), replace(chances, slides=slides)
    logits = [before.logits(index)[each.judged] for index, each in enumerate(slides)]
    if not (found := refit(judged, logits, [each.verdicts[each.judged] for each in slides], cases)):
        return None
    # The weights were fitted on the scale of the chances.
    slope = max(float(chances.fit[1] + chances.fit[2] / 2), 0.3)
    rest = features("Scoring with the new last layer", False)
    moved = [
        replace(slide, logits=slide.logits + np.vstack(rows) @ weights / slope)
        for slide, weights, *rows in zip(slides, found.held_out, judged, rest, strict=True)
    ]
    return Chances.of(moved), found.weights / slope


def refit(
    features: Sequence[np.ndarray],
    logits: Sequence[np.ndarray],
    verdicts: Sequence[np.ndarray],
    cases: np.ndarray,
) -> Refit | None:
    """Of each slide's judged figures. None unless it predicts held-out verdicts better than `logits`."""
    rows, offset, truth = np.vstack(features, dtype=float), np.concatenate(logits), np.concatenate(verdicts)
    slides = np.repeat(np.arange(len(cases)), [len(each) for each in features])
    if len(rows) < _LEAST_VERDICTS or len(set(cases[slides])) < 3:
        return None
    held_out = np.array([np.zeros(rows.shape[1])] * len(cases))
    for held in folds_of(cases):
        others = ~held[slides]
        held_out[held] = _weights(rows[others], offset[others], truth[others])
    before, after = (
        np.bincount(cases[slides], np.logaddexp(0, each) - truth * each)
        for each in (offset, offset + (rows * held_out[slides]).sum(1))
    )
    gains = before - after
    if gains.sum() <= max(_LEAST_GAIN * before.sum(), 2 * gains.std(ddof=1) * np.sqrt(len(gains))):
        return None
    return Refit(_weights(rows, offset, truth), held_out)


def _weights(rows: np.ndarray, offset: np.ndarray, truth: np.ndarray) -> np.ndarray:
    # The usual figure is not moved: that is left to the threshold.
    usual = rows.mean(0) / max(np.linalg.norm(rows.mean(0)), 1e-12)
    rest = rows - np.outer(rows @ usual, usual)
    spread = _SHIFT_SPREAD / max(np.sqrt(rest.var(0).sum()), 1e-12)
    return logistic(rest, truth, np.tile((0, spread), (rows.shape[1], 1)), offset=offset)[0]
