"""Choosing a laboratory's threshold and confidences, and trying that choice on held-out cases."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mitocount.adaptation.chances import Chances, logistic
from mitocount.adaptation.evidence import Evidence
from mitocount.evaluation.metrics import LEVEL, rate_interval

_MOST_FOLDS, _DRAWS = 10, 400
_F1_A_COUNT = 0.25  # a count that is 10 % nearer the truth is worth 0.025 of F1


class Setting(NamedTuple):
    threshold: float  # a logit, before the two below
    scale: float
    bias: float


class Outcome(NamedTuple):
    """Each array holds many draws of what the verdicts and the choice of cases leave open."""

    f1: np.ndarray
    count_error: np.ndarray  # 0.1 for a tenth too many
    false_alarms_per_mm2: np.ndarray
    highest_rate: float  # the top of their 95 % interval


class HeldOut(NamedTuple):
    before: Outcome
    after: Outcome
    changed_verdicts: int  # on figures whose call would change


def best_setting(chances: Chances, offered_share: float) -> Setting:
    """The count nearest to the truth that costs little F1, and never less F1 than now."""
    truth = np.concatenate([chances.truth(index) for index in range(len(chances.slides))])
    logits, offered, called, weights = (
        np.concatenate([getattr(each, name) for each in chances.slides])
        for name in ("logits", "offered", "called", "weights")
    )
    mitoses = truth @ weights / offered_share
    f1_now = 2 * (truth * weights)[called].sum() / (weights[called].sum() + mitoses)
    logits, truth, weights = logits[offered], truth[offered], weights[offered]
    steps, place = np.unique(-logits, return_inverse=True)
    calls, hits = (np.bincount(place, each).cumsum() for each in (weights, truth * weights))
    f1 = 2 * hits / (calls + mitoses)
    worth = f1 - _F1_A_COUNT * np.abs(calls / mitoses - 1)
    # Half of what F1 could gain is kept, since an estimate of no loss is a loss half of the time.
    best = np.where(f1 >= min((f1_now + f1.max()) / 2, f1.max()) - 1e-9, worth, -np.inf).argmax()
    # Halfway to the next figure, since new slides' figures will fall in the gap.
    threshold = -steps[best : best + 2].mean()
    terms = np.column_stack([logits, np.ones(len(logits))])
    scale, bias = logistic(terms, truth, np.array([(1, 0.7), (0, 3)]), weights)[0].tolist()
    return Setting(float(threshold), max(scale, 0.1), bias)


def folds_of(cases: np.ndarray) -> Iterator[np.ndarray]:
    """Which rows each fold holds out. `cases` are numbers from 0."""
    folds = cases % _MOST_FOLDS
    return (folds == fold for fold in np.unique(folds))


def held_out(chances: Chances, cases: np.ndarray, areas_mm2: np.ndarray, offered_share: float) -> HeldOut:
    """Each slide is called at the threshold that the other cases chose."""
    slides, rng = chances.slides, np.random.default_rng(0)
    thresholds = np.empty(len(slides))
    for held in folds_of(cases):
        others: Sequence[Evidence] = [each for each, is_held in zip(slides, held, strict=True) if not is_held]
        thresholds[held] = best_setting(Chances.of(others), offered_share).threshold
    fits, patients = chances.drawn(_DRAWS, rng), cases.max() + 1
    times = rng.multinomial(patients, np.full(patients, 1 / patients), _DRAWS).T[cases]
    mitoses, (hits, calls), changed = np.zeros(_DRAWS), np.zeros((2, 2, _DRAWS)), 0
    for index, slide in enumerate(slides):
        both = np.array([slide.called, slide.offered & (slide.logits >= thresholds[index])])
        truth = chances.truth(index, fits)
        mitoses += times[index] * (slide.weights @ truth) / offered_share
        hits += times[index] * ((both * slide.weights) @ truth)
        calls += times[index] * (both @ slide.weights)[:, None]
        changed += int((slide.judged & (both[0] != both[1])).sum())
    mitoses = mitoses.clip(min=1e-9)
    rates = (calls - hits) / (areas_mm2 @ times)
    exact = [rate_interval(each.mean() * areas_mm2.sum(), areas_mm2.sum())[1] for each in rates]
    highest = np.maximum(exact, np.quantile(rates, LEVEL[1], axis=1)).tolist()
    before, after = map(Outcome, 2 * hits / (calls + mitoses), calls / mitoses - 1, rates, highest)
    return HeldOut(before, after, changed)
