"""From images' truth and detections to the figures of an evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mitocount.evaluation.metrics import Counts, Curve, intervals
from mitocount.evaluation.views import Rule, View

GROUPINGS = ("fold", "scanner", "case")
_LEAST_UNITS = 5  # fewer cases or images say nothing about their spread


class Mistake(NamedTuple):
    view: View
    xy_um: np.ndarray
    score: float | None


@dataclass(frozen=True)
class Evaluation:
    rule: Rule
    images: int
    counts: Counts  # at the model's own threshold
    curve: Curve
    resampled: str
    intervals: dict[str, tuple[float, float]]
    groups: dict[str, dict[str, Counts]]
    misses: list[Mistake]
    false_alarms: list[Mistake]
    notes: Sequence[str]
    threshold: float | None

    def as_json(self) -> dict[str, Any]:
        best = self.curve.best()
        return {
            **self.counts.figures(),
            "threshold": self.threshold,
            "best_threshold": best and best[0],
            "best_f1": best and best[1].figures()["f1"],
            "best_is_hindsight": True,
            "intervals": self.intervals,
            "resampled": self.resampled,
            "images": self.images,
            "match": self.rule.by,
            **{f"by_{kind}": {k: v.figures() for k, v in each.items()} for kind, each in self.groups.items()},
            "notes": list(self.notes),
        }


def evaluate_views(
    views: Sequence[View], rule: Rule, notes: Sequence[str] = (), threshold: float | None = None
) -> Evaluation:
    """Counts are pooled over images before any ratio is taken."""
    counts, misses, false_alarms = [], [], []
    for view in views:
        found, scores = view.found[view.called], view.scores[view.called]
        hits = rule.hits(view.truth, found, np.nan_to_num(scores, nan=1))
        seen = rule.hits(found[hits], view.truth, np.zeros(len(view.truth)))
        counts.append((hits.sum(), (~hits).sum(), (~seen).sum()))
        misses += [Mistake(view, row[:2], None) for row in view.truth[~seen]]
        false_alarms += [
            Mistake(view, row[:2], None if np.isnan(score) else float(score))
            for row, score in zip(found[~hits], scores[~hits], strict=True)
        ]
    table = np.reshape(counts, (-1, 3))
    total = Counts(*table.sum(0).tolist())
    groups = {kind: sums for kind in GROUPINGS if (sums := _sums(views, table, kind))}
    resampled, units = _units(table, groups.get("case", {}))
    return Evaluation(
        rule,
        len(views),
        total,
        _curve(views, rule),
        resampled,
        intervals(units),
        groups,
        misses,
        sorted(false_alarms, key=lambda each: -(each.score or 0)),
        notes,
        threshold,
    )


def _curve(views: Sequence[View], rule: Rule) -> Curve:
    """Over candidates too. Empty if nothing has a score."""
    if all(np.isnan(view.scores).all() for view in views):
        return Curve.of(np.empty(0), np.empty(0, bool), 0)
    scores = [np.nan_to_num(view.scores, nan=1) for view in views]  # one that a person added has none
    hits = [rule.hits(view.truth, view.found, each) for view, each in zip(views, scores, strict=True)]
    return Curve.of(np.concatenate(scores), np.concatenate(hits), sum(len(view.truth) for view in views))


def _sums(views: Sequence[View], table: np.ndarray, kind: str) -> dict[str, Counts]:
    rows = defaultdict(list)
    for view, row in zip(views, table, strict=True):
        rows[view.groups.get(kind, "")].append(row)
    if not any(rows):
        return {}
    return {name or "(not stated)": Counts(*np.sum(rows[name], 0).tolist()) for name in sorted(rows)}


def _units(table: np.ndarray, cases: dict[str, Counts]) -> tuple[str, np.ndarray]:
    """The largest independent units of which there are enough."""
    if len(cases) >= _LEAST_UNITS:
        return "cases", np.array(list(cases.values()))
    if len(table) >= _LEAST_UNITS:
        return "images", table
    return "figures", np.repeat(np.eye(3, dtype=int), table.sum(0), 0)


def mean_of(evaluations: Sequence[Evaluation]) -> dict[str, float]:
    """Of the models' own figures, as Rai et al. report their folds."""
    figures = [each.counts.figures() for each in evaluations]
    return {key: float(np.mean([each[key] for each in figures])) for key in ("f1", "precision", "recall")}
