"""Fitting everything about a model but its weights, on validation images."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress
from mitocount.datasets.dataset import Sample
from mitocount.detection.cascade import Cascade
from mitocount.evaluation.metrics import Curve, rate_interval
from mitocount.evaluation.validation import LEAST_SCORE, detect_samples, open_area_mm2, validate
from mitocount.models.folder import StageName
from mitocount.models.patch_judge import PATCH_PX
from mitocount.models.peaks import Network, logit, sigmoid
from mitocount.training import feature_judge
from mitocount.training.box_recipe import Setting
from mitocount.training.joining import Looks, fit_judging
from mitocount.training.plan import StagePlan

_FAST_JUDGE_PX = 40
_DOUBT_LOGITS = 1.5


def calibrated(
    setting: Setting,
    second: StagePlan | None,
    networks: Mapping[StageName, Network],
    progress: Progress,
) -> dict[str, Any]:
    """The fields of a `ModelConfig` that validation decides."""
    samples, mpp, is_paper = setting.dataset.validation, setting.mpp, setting.plan.thresholds == "paper"
    scorable = [sample for sample in samples if sample.is_scorable]
    passes = 2 + is_paper + 2 * bool(second)
    cascade = Cascade(_shown(networks["detector"], setting, passes, progress), LEAST_SCORE)
    if second:
        judging = fit_judging(cascade, networks["judge"], _looks(second, mpp), scorable, mpp)
        cascade = replace(cascade, least_score=0, judge=networks["judge"], judging=judging)
        if not is_paper:
            doubtful = _doubtful(validate(cascade, scorable, mpp).mitosis_threshold)
            cascade = replace(cascade, judging=judging.but(doubtful=doubtful))
    fields: dict[str, Any] = {"mpp": mpp, "judging": cascade.judging}
    fields |= _thresholds(cascade, samples, mpp) | (_as_in_the_paper(cascade, setting) if is_paper else {})
    if not fields["validation"]["recall"]:
        raise MitocountError(
            "the trained model",
            "it finds none of the validation mitoses",
            "Train with more --epochs or more cases",
        )
    return fields


def _looks(stage: StagePlan, mpp: float) -> Looks:
    if stage.recipe == "densenet":
        return Looks(feature_judge.patch_px(mpp), 1)
    if stage.recipe == "fast":
        return Looks(_FAST_JUDGE_PX, 4)
    old = stage.origin.config.judging if stage.origin else None
    return Looks(
        old.patch_px if old and not stage.epochs else PATCH_PX, 4, True, old.atypical if old else None
    )


def _doubtful(threshold: float) -> tuple[float, ...]:
    """More views seldom move a score further than this, so they are spent where they can change the count."""
    return tuple(sigmoid(logit(np.array(threshold)) + np.array([-1, 1]) * _DOUBT_LOGITS).round(4).tolist())


def _thresholds(cascade: Cascade, samples: list[Sample], mpp: float) -> dict[str, Any]:
    scorable = [sample for sample in samples if sample.is_scorable]
    scored = validate(cascade, scorable, mpp)
    figures = {name: value for name, value in asdict(scored).items() if value is not None}
    fields = {name: figures.pop(name) for name in ("mitosis_threshold", "candidate_threshold")}
    # In tumour, which is where counts are made. A call on a doubtful cell may be false, so it counts here.
    calling = replace(cascade, least_score=scored.mitosis_threshold)
    doubtful = [replace(each, unsure_um=np.empty((0, 2))) for each in scorable]
    alarms = sum(int((~hits).sum()) for _, _, hits in detect_samples(calling, doubtful, mpp))
    rate = _highest_rate(alarms, open_area_mm2(scorable))
    if quiet := [sample for sample in samples if sample.quiet]:
        found = detect_samples(calling, quiet, mpp)
        figures["quiet_area_mm2"] = round(sum(sample.area_mm2 for sample in quiet), 3)
        figures["quiet_false_alarms"] = sum(len(peaks) for _, peaks, _ in found)
        rate = max(rate, _highest_rate(figures["quiet_false_alarms"], sum(s.area_mm2 for s in quiet)))
    return {**fields, "false_alarms_per_mm2": rate, "validation": figures}


def _highest_rate(alarms: int, area_mm2: float) -> float:
    """The top of the 95 % interval, since a few alarms in a small area prove no low rate."""
    return round(rate_interval(alarms, area_mm2)[1], 2)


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
