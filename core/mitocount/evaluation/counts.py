"""The true against the automatic count of each slide, and how well they and their scores agree."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mitocount.base.kappa import kappa
from mitocount.evaluation.views import View

_LEAST_SLIDES = 3


class SlideCount(NamedTuple):
    slide: str
    area_mm2: float | None
    mitoses: int  # in all of that area
    calls: int
    # Of the hotspot, where whole slides were given.
    true_count: int | None = None
    count: int | None = None  # type: ignore[assignment]
    true_score: int | None = None
    score: int | None = None
    full_area: bool | None = None


def slide_counts(views: Sequence[View]) -> list[SlideCount]:
    patches = defaultdict(list)
    for view in views:
        patches[view.slide or view.name].append(view)
    return [
        SlideCount(
            name,
            None if own[0].area_mm2 is None else round(sum(view.area_mm2 or 0 for view in own), 4),
            sum(len(view.truth) for view in own),
            sum(int(view.called.sum()) for view in own),
            *(own[0].fields or ()),
        )
        for name, own in patches.items()
    ]


def count_agreement(slides: Sequence[SlideCount]) -> dict[str, Any]:
    """A figure is None where the slides are too few or too alike to give it."""
    mitoses, calls = sum(each.mitoses for each in slides), sum(each.calls for each in slides)
    scored = [each for each in slides if each.score is not None]
    pairs = [(e.true_count, e.count) for e in scored] or [(e.mitoses, e.calls) for e in slides]
    found: dict[str, Any] = {
        "mitoses": mitoses,
        "calls": calls,
        "count_error": calls / mitoses - 1 if mitoses else None,
        "spearman": _spearman(np.array(pairs).reshape(-1, 2)),
        "scored": len(scored),
        "same_score": sum(each.score == each.true_score for each in scored),
        "kappa": None,
        "kappa_interval": None,
        "scores": [],
        "confusion": [],
    }
    if scored:
        both = np.array([(each.true_score, each.score) for each in scored])
        confusion = np.zeros((np.ptp(both) + 1,) * 2, int)
        np.add.at(confusion, tuple((both - both.min()).T), 1)
        found |= {"scores": list(range(both.min(), both.max() + 1)), "confusion": confusion.tolist()}
        if len(scored) >= _LEAST_SLIDES and np.ptp(both, axis=0).all() and (agreed := kappa(confusion)):
            value, error = agreed
            # Its standard error is 0 at full agreement, however few the slides.
            reach = [max(-1, value - 1.96 * error), min(1, value + 1.96 * error)] if error > 1e-6 else None
            found |= {"kappa": value, "kappa_interval": reach}
    return found


def _spearman(pairs: np.ndarray) -> float | None:
    if len(pairs) < _LEAST_SLIDES or not np.ptp(pairs, axis=0).all():
        return None
    ranks = [np.sort(each).searchsorted(each) + np.sort(each).searchsorted(each, "right") for each in pairs.T]
    return float(np.ravel(np.corrcoef(ranks))[1])
