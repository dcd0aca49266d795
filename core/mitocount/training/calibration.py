"""Fitting everything about a model but its weights, on validation images."""

from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import gammaincinv
from sklearn.linear_model import LogisticRegression

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress
from mitocount.datasets.dataset import Sample
from mitocount.detection.cascade import Cascade, cut_patch, look
from mitocount.evaluation.metrics import Curve
from mitocount.evaluation.validation import (
    DENSITY_PER_MM2,
    LEAST_SCORE,
    detect_samples,
    framed,
    open_area_mm2,
    to_framed_px,
    validate,
)
from mitocount.models.config import Judging
from mitocount.models.patch_judge import PATCH_PX
from mitocount.models.peaks import Network, logit, sigmoid
from mitocount.training.box_recipe import Setting
from mitocount.training.feature_judge import patch_px

# False alarms that the first network may pass on. The judge's share of the time grows with them.
_SCREENED_PER_MM2 = 160
_DOUBT_LOGITS = 1.5


def calibrate(
    detector: Network,
    judge: Network | None,
    samples: list[Sample],
    mpp: float,
    *,
    patch_px: int = PATCH_PX,
    views: int = 4,
) -> dict[str, Any]:
    """The fields of a `ModelConfig` that validation decides."""
    complete = [sample for sample in samples if sample.is_scorable]
    judging = _fit_judging(detector, judge, complete, mpp, patch_px, views) if judge else None
    scored = validate(Cascade(detector, 0 if judge else LEAST_SCORE, judge, judging), complete, mpp)
    if judging:
        judging = judging.but(doubtful=_doubtful(scored.mitosis_threshold))
        scored = validate(Cascade(detector, 0, judge, judging), complete, mpp)
    figures = asdict(scored)
    fields = {name: figures.pop(name) for name in ("mitosis_threshold", "candidate_threshold")}
    # In tumour, which is where counts are made.
    rate = _highest_rate(round(scored.false_alarms_per_mm2 * scored.area_mm2), open_area_mm2(complete))
    if quiet := [sample for sample in samples if sample.quiet]:
        found = detect_samples(Cascade(detector, scored.mitosis_threshold, judge, judging), quiet, mpp)
        figures["quiet_area_mm2"] = round(sum(sample.area_mm2 for sample in quiet), 3)
        figures["quiet_false_alarms"] = sum(len(peaks) for _, peaks, _ in found)
        rate = max(rate, _highest_rate(figures["quiet_false_alarms"], sum(s.area_mm2 for s in quiet)))
    return {**fields, "mpp": mpp, "judging": judging, "false_alarms_per_mm2": rate, "validation": figures}


def _highest_rate(alarms: int, area_mm2: float) -> float:
    """The top of the 95 % interval, since a few alarms in a small area prove no low rate."""
    return round(float(gammaincinv(alarms + 1, 0.975)) / area_mm2, 2)


def _doubtful(threshold: float) -> tuple[float, float]:
    """More views seldom move a score further than this, so they are spent where they can change the count."""
    low, high = (
        sigmoid(logit(np.array(threshold)) + np.array([-_DOUBT_LOGITS, _DOUBT_LOGITS])).round(4).tolist()
    )
    return low, high


def _fit_judging(
    detector: Network, judge: Network, samples: list[Sample], mpp: float, patch_px: int, views: int
) -> Judging:
    """Mitoses are weighed to a real density, so that the score reads as a probability there."""
    cascade = Cascade(detector, LEAST_SCORE, judge)
    found = list(detect_samples(cascade, samples, mpp))
    area_mm2, mitoses = open_area_mm2(samples), sum(len(s.mitoses_um) for s in samples)
    alarms = np.sort(np.concatenate([peaks[~hits, 2] for _, peaks, hits in found]))[::-1]
    least_score = round(
        float(np.append(alarms, LEAST_SCORE)[min(len(alarms), int(_SCREENED_PER_MM2 * area_mm2))]), 4
    )
    logits: list[tuple[float, float]] = []
    truth: list[bool] = []
    for sample, peaks, hits in found:
        if (passed := peaks[:, 2] >= least_score).any():
            image = framed(sample, mpp)
            patches = np.stack(
                [cut_patch(image, xy, patch_px) for xy in to_framed_px(sample, mpp, peaks[passed, :2])]
            )
            judged = look(judge, patches, range(views))[..., 0].mean(0)
            logits += zip(logit(peaks[passed, 2]), judged, strict=True)
            truth += hits[passed].tolist()
    judging = Judging(least_score=least_score, patch_px=patch_px, views=views)
    if len(set(truth)) < 2:
        return judging
    weights = np.where(truth, DENSITY_PER_MM2 * area_mm2 / mitoses, 1)
    fit = LogisticRegression().fit(np.array(logits), truth, sample_weight=weights)
    first, second, bias = np.r_[fit.coef_[0], fit.intercept_].round(4).tolist()
    return judging.but(detector_weight=first, judge_weight=second, bias=bias)


def calibrated(
    setting: Setting, detector: Network, judge: Network | None, is_large: bool, progress: Progress
) -> dict[str, Any]:
    """The fields of a `ModelConfig` that validation decides. A large judge sees one view of a small patch."""
    detector = _shown(detector, setting, 1 + 2 * bool(judge) + (setting.plan.thresholds == "paper"), progress)
    looks = {"patch_px": patch_px(setting.mpp), "views": 1} if is_large else {}
    fields = calibrate(detector, judge, setting.dataset.validation, setting.mpp, **looks)
    if setting.plan.thresholds == "paper":
        judging = fields["judging"] and fields["judging"].but(doubtful=(0, 1))
        cascade = Cascade(detector, 0 if judge else LEAST_SCORE, judge, judging)
        fields |= {"judging": judging, **_as_in_the_paper(cascade, setting)}
    if not fields["validation"]["recall"]:
        raise MitocountError(
            "the trained model",
            "it finds none of the validation mitoses",
            "Train with more --epochs or more cases",
        )
    return fields


def _shown(detector: Network, setting: Setting, passes: int, progress: Progress) -> Network:
    done, total = 0, sum(passes * each.is_scorable + each.quiet for each in setting.dataset.validation)

    def run(pixels: np.ndarray) -> np.ndarray:
        nonlocal done
        progress("Choosing thresholds", done := done + len(pixels), total)
        return detector(pixels)

    return run


def _as_in_the_paper(cascade: Cascade, setting: Setting) -> dict[str, Any]:
    """The best F1 and F2 of counts that are pooled as they are, whatever their density."""
    samples = [sample for sample in setting.dataset.validation if sample.complete]
    _, peaks, hits = zip(*detect_samples(cascade, samples, setting.mpp), strict=True)
    mitoses, area_mm2 = sum(len(s.mitoses_um) for s in samples), sum(s.area_mm2 for s in samples)
    # As a figure's score is stored.
    curve = Curve.of(np.floor(np.vstack(peaks)[:, 2] * 1e4) / 1e4, np.concatenate(hits), mitoses)
    if not (best := curve.best()) or not (lower := curve.best(beta=2)):
        return {"validation": {"recall": 0}}
    figures, rate = best[1].figures(), round(best[1].false_alarms / area_mm2, 2)
    return {
        "mitosis_threshold": best[0],
        "candidate_threshold": min(best[0], lower[0]),
        "false_alarms_per_mm2": rate,
        "validation": {
            "f1": round(figures["f1"], 4),
            "recall": round(figures["recall"], 4),
            "candidate_recall": round(lower[1].hits / mitoses, 4),
            "false_alarms_per_mm2": rate,
            "mitoses": mitoses,
            "area_mm2": round(area_mm2, 3),
        },
    }
