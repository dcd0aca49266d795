"""From images' truth and detections to the figures of an evaluation."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mitocount.evaluation.counts import SlideCount, count_agreement, slide_counts
from mitocount.evaluation.metrics import Counts, Curve, intervals, least_intervals, rate_interval
from mitocount.evaluation.views import GROUPINGS, Rule, View
from mitocount.models.folder import Model

FROC_PER_MM2 = (0.5, 1, 2, 4, 8, 16)
_LEAST_UNITS = 5  # fewer cases or images say nothing about their spread
_CELL_UM = 50


class Mistake(NamedTuple):
    view: View
    xy_um: np.ndarray
    score: float | None


class Matched(NamedTuple):
    view: View
    seen: np.ndarray  # which true mitoses a call found
    alarms: np.ndarray  # the indices of the calls that found none
    ranked: np.ndarray  # which finds add a hit, candidates too, from the highest confidence down

    @property
    def counts(self) -> Counts:
        return Counts(int(self.seen.sum()), len(self.alarms), int((~self.seen).sum()))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Counts are pooled over images before any ratio is taken."""

    rule: Rule
    matched: Sequence[Matched]
    notes: Sequence[str]
    threshold: float | None
    model_sha256: str

    def __repr__(self) -> str:
        shown = (f"{key}={value:.4g}" for key, value in self.figures(full=False).items() if value is not None)
        return f"Evaluation({', '.join(shown)}, notes={len(self.notes)})"

    @cached_property
    def counts(self) -> Counts:
        """At the model's own threshold."""
        return Counts(*np.reshape([each.counts for each in self.matched], (-1, 3)).sum(0, int).tolist())

    @cached_property
    def area_mm2(self) -> float | None:
        areas = [each.view.area_mm2 for each in self.matched]
        return None if None in areas else sum(filter(None, areas)) or None

    @cached_property
    def curve(self) -> Curve:
        """Over candidates too. Empty if nothing has a confidence."""
        if all(np.isnan(each.view.scores).all() for each in self.matched):
            return Curve.of(np.empty(0), np.empty(0, bool), 0)
        scores = np.nan_to_num(np.concatenate([each.view.scores for each in self.matched]), nan=1)
        hits = np.concatenate([each.ranked for each in self.matched])
        return Curve.of(scores, hits, self.counts.hits + self.counts.misses)

    @property
    def f1(self) -> float:
        return self.counts.figures()["f1"]

    @property
    def precision(self) -> float:
        return self.counts.figures()["precision"]

    @property
    def recall(self) -> float:
        return self.counts.figures()["recall"]

    @property
    def false_alarms_per_mm2(self) -> float | None:
        return self.counts.false_alarms / self.area_mm2 if self.area_mm2 else None

    @property
    def average_precision(self) -> float | None:
        return self.curve.average_precision() if len(self.curve.thresholds) else None

    @property
    def froc(self) -> dict[str, float] | None:
        """Recall at so many false alarms per mm²."""
        if not (self.area_mm2 and len(self.curve.thresholds)):
            return None
        return {f"{rate:g}": self.curve.recall_at(rate * self.area_mm2) for rate in FROC_PER_MM2}

    @cached_property
    def resampled(self) -> str:
        """The largest independent units of which there are enough."""
        if len({each.view.groups.get("case") for each in self.matched} - {None, ""}) >= _LEAST_UNITS:
            return "cases"
        return "images" if len(self.matched) >= _LEAST_UNITS else "figures"

    @cached_property
    def units(self) -> dict[Hashable, np.ndarray]:
        """Hits, false alarms, misses and mm² of each. Two models on the same images share the keys."""
        units: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(4))
        for index, each in enumerate(self.matched):
            view = each.view
            if self.resampled == "figures":
                kinds = (view.truth[each.seen], view.found[each.alarms], view.truth[~each.seen])
                for column, rows in enumerate(kinds):
                    for cell in (rows[:, :2] // _CELL_UM).tolist():
                        units[index, *cell][column] += 1
            else:
                case = view.groups.get("case") if self.resampled == "cases" else None
                units[case or index] += (*each.counts, view.area_mm2 or 0)
        return dict(units)

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        found = intervals(np.reshape(list(self.units.values()), (-1, 4)))
        least = least_intervals(self.counts)
        if self.area_mm2:
            least["false_alarms_per_mm2"] = rate_interval(self.counts.false_alarms, self.area_mm2)
        if self.resampled == "figures":
            return least
        return {
            key: (min(low, found[key][0]), max(high, found[key][1])) for key, (low, high) in least.items()
        }

    @cached_property
    def groups(self) -> dict[str, dict[str, "Evaluation"]]:
        groups = {}
        for kind in GROUPINGS:
            parts = defaultdict(list)
            for each in self.matched:
                parts[each.view.groups.get(kind, "")].append(each)
            if any(parts):
                groups[kind] = {n or "(not stated)": replace(self, matched=parts[n]) for n in sorted(parts)}
        return groups

    @cached_property
    def slides(self) -> list[SlideCount]:
        return slide_counts([each.view for each in self.matched])

    @property
    def misses(self) -> list[Mistake]:
        return [Mistake(e.view, row[:2], None) for e in self.matched for row in e.view.truth[~e.seen]]

    @property
    def false_alarms(self) -> list[Mistake]:
        """Surest first."""
        alarms = [
            Mistake(view, view.found[index, :2], None if np.isnan(score) else float(score))
            for view, _, indices, _ in self.matched
            for index, score in zip(indices, view.scores[indices], strict=True)
        ]
        return sorted(alarms, key=lambda each: -(each.score or 0))

    def figures(self, *, full: bool = True) -> dict[str, Any]:
        short = self.counts.figures() | {
            key: getattr(self, key) for key in ("false_alarms_per_mm2", "area_mm2")
        }
        more = ("average_precision", "froc", "intervals", "resampled") if full else ()
        return short | {key: getattr(self, key) for key in more}

    def as_json(self) -> dict[str, Any]:
        best = self.curve.best()
        return {
            **self.figures(),
            "threshold": self.threshold,
            "model_sha256": self.model_sha256 or None,
            "best_threshold": best and best[0],
            "best_f1": best and best[1].figures()["f1"],
            "best_is_hindsight": True,
            "images": len(self.matched),
            "match": self.rule.by,
            **{
                f"by_{kind}": {name: part.figures(full=kind != "case") for name, part in parts.items()}
                for kind, parts in self.groups.items()
            },
            "slides": [each._asdict() for each in self.slides],
            "agreement": count_agreement(self.slides),
            "notes": list(self.notes),
        }


def evaluate_views(
    views: Sequence[View], rule: Rule, notes: Sequence[str] = (), model: Model | None = None
) -> Evaluation:
    matched = [_matched(view, rule) for view in views]
    return Evaluation(
        rule, matched, notes, model.config.mitosis_threshold if model else None, model.sha256 if model else ""
    )


def _matched(view: View, rule: Rule) -> Matched:
    scores, calls = (
        np.nan_to_num(view.scores, nan=1),
        np.flatnonzero(view.called),
    )  # a person's point has none
    hits = rule.hits(view.truth, view.found[calls], scores[calls])
    seen = rule.hits(view.found[calls[hits]], view.truth, np.zeros(len(view.truth)))
    return Matched(view, seen, calls[~hits], rule.hits(view.truth, view.found, scores))


def mean_of(evaluations: Sequence[Evaluation]) -> dict[str, float]:
    """Of the models' own figures, as Rai et al. report their folds."""
    return {
        k: float(np.mean([getattr(each, k) for each in evaluations])) for k in ("f1", "precision", "recall")
    }
