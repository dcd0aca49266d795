"""The config of an adapted model. Its networks stay as they are."""

from collections.abc import Sequence

import numpy as np

from mitocount.adaptation.evidence import Review, logits_of
from mitocount.adaptation.fitting import Outcome, Setting
from mitocount.adaptation.verdict import Figures
from mitocount.evaluation.leaks import make_key, slide_marks
from mitocount.models.config import Correction, ModelConfig
from mitocount.models.peaks import sigmoid

_MOST_DEEPER = 2  # logits below the lowest that reviewers were shown


def adapted_config(
    config: ModelConfig,
    setting: Setting,
    weights: np.ndarray | None,
    outcome: Outcome,
    offered_share: float,
    reviews: Sequence[Review],
) -> ModelConfig:
    was, (threshold, scale, bias) = config.correction, setting
    both = sum(np.array(each) for each in (was.weights or None, weights) if each is not None)
    logits = np.array([min(logits_of(config.candidate_threshold), threshold), threshold])
    # Rounded down, to the places that a confidence has.
    candidate, mitosis = (np.floor(sigmoid(scale * logits + bias) * 1e4).clip(1, 9999) / 1e4).tolist()
    # Where even the weakest candidates are often mitoses, weaker ones are worth offering. None is dropped.
    deepest = round(float(sigmoid(scale * (logits[0] - _MOST_DEEPER) + bias)), 4)
    candidate = min(candidate, max(deepest, config.candidate_threshold))
    make_key()
    marks = {mark for each in reviews for mark in slide_marks(each.result.slide, each.case)}
    return config.but(
        description=f"{config.name}, adapted to {len(reviews)} reviewed slides",
        correction=Correction(
            weights=np.round(scale * both, 6).tolist() if np.ndim(both) else (),
            scale=round(scale * was.scale, 6),
            bias=round(scale * was.bias + bias, 6),
        ),
        mitosis_threshold=mitosis,
        candidate_threshold=candidate,
        false_alarms_per_mm2=round(outcome.highest_rate + 0.005, 2),
        learnt_from=tuple(sorted(marks.union(config.learnt_from))),
        validation=Figures.of(outcome).model_dump() | {"candidate_recall": round(offered_share, 4)},
    )
