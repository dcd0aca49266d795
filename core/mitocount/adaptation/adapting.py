"""Signed reviews → evidence → chances → a setting that is tried on held-out cases → an installed model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from mitocount.adaptation.chances import Chances
from mitocount.adaptation.choosing import LeftOut, case_numbers, model_in_use, usable
from mitocount.adaptation.evidence import Evidence, Review, evidence_of, logits_of, offered_share
from mitocount.adaptation.fitting import HeldOut, Setting, best_setting, held_out
from mitocount.adaptation.last_layer import refit
from mitocount.adaptation.looking import MOST_SAMPLED, detected_again, features_at, has_features, sampled
from mitocount.adaptation.verdict import Adapted, Figures, cases_lacking, cases_to_prove, worded
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import Detector, load_detector
from mitocount.evaluation.leaks import make_key, slide_marks
from mitocount.models.config import Correction, ModelConfig
from mitocount.models.folder import Model, installed_models, load_model
from mitocount.models.installing import install
from mitocount.models.naming import free_place
from mitocount.models.peaks import sigmoid
from mitocount.results.result import Result

_USUAL_NAME = "lab"
_MOST_DEEPER = 2  # logits below the lowest that reviewers were shown
_MOST_FEATURES = 2000  # verdicts in all, which keeps the time within two minutes


def adapt(
    reviews: Iterable[Review | Result],
    *,
    name: str | None = None,
    model: str | Path | Model | None = None,
    device: str | None = None,
    notes: Sequence[str] = (),
    progress: Progress = silent,
) -> Adapted:
    """Fit a model to a laboratory's signed reviews, and install it if it is better on held-out cases."""
    names = (_USUAL_NAME if number == 1 else f"{_USUAL_NAME}-{number}" for number in count(1))
    name, left_out = free_place(name or next(n for n in names if n not in installed_models()))[0], LeftOut()
    signed = usable((each if isinstance(each, Review) else Review(each) for each in reviews), left_out)
    base = load_model(model) if model else model_in_use(signed)
    signed, slides = _evidence(signed, base, device, left_out, progress)
    cases, verdicts = case_numbers(signed), np.concatenate([[], *(each.verdicts for each in slides)])
    done = Adapted(
        started_from=base.config.name,
        slides=len(slides),
        cases=len(set(cases)),
        confirmed=np.count_nonzero(verdicts == 1),
        rejected=np.count_nonzero(verdicts == 0),
        notes=(*notes, *left_out.notes()),
    )
    if lacking := cases_lacking(done.cases, done.confirmed):
        return worded(done.but(more_cases=lacking))

    results = [each.result for each in signed]
    share = offered_share(results, base.config.validation.get("candidate_recall", 1))
    areas_mm2 = np.array([each.region.area_mm2 for each in results])
    chances, weights = Chances.of(slides), None
    tried = held_out(chances, cases, areas_mm2, share)
    if has_features(base) and all(each.pixels for each in signed):
        try:
            refitted = _refitted(signed, chances, cases, load_detector(base, device), progress)
        except MitocountError as error:
            refitted, done = (
                None,
                done.but(notes=(*done.notes, f"The last layer stays, as {error.subject}: {error.cause}")),
            )
        if refitted:
            other = held_out(refitted[0], cases, areas_mm2, share)
            if cases_to_prove(other, done.cases) == 0 and _gain(other) > _gain(tried):
                tried, (chances, weights) = other, refitted
    more = cases_to_prove(tried, done.cases)
    done = done.but(before=Figures.of(tried.before), after=Figures.of(tried.after), more_cases=more or None)
    if more == 0:
        config = _adapted(base.config, best_setting(chances, share), weights, tried, signed)
        install(
            replace(
                base, config=config.but(validation=config.validation | {"candidate_recall": round(share, 4)})
            ),
            name,
        )
        done = done.but(installed=True, model=name, last_layer=weights is not None)
    return worded(done)


def _evidence(
    reviews: Sequence[Review], model: Model, device: str | None, left_out: LeftOut, progress: Progress
) -> tuple[list[Review], list[Evidence]]:
    kept, slides = [], []
    for done, review in enumerate(reviews):
        result, other = review.result, f"counted with another model than {model.config.name}"
        progress("Reading the reviews", done, len(reviews))
        if result.model.sha256 == model.sha256:
            slides.append(evidence_of(result))
        elif not review.pixels:
            left_out[f"{other}, and without its slide"].append(result.slide.name)
            continue
        else:
            detector = load_detector(model, device)
            try:
                with review.pixels() as source:
                    slides.append(detected_again(result, source, detector))
            except MitocountError as error:
                left_out[f"{other}, and {error.cause}"].append(result.slide.name)
                continue
        kept.append(review)
    return kept, slides


def _refitted(
    reviews: Sequence[Review], chances: Chances, cases: np.ndarray, detector: Detector, progress: Progress
) -> tuple[Chances, np.ndarray] | None:
    """With each slide scored by the weights of the other cases, and the weights from all of them."""
    most = min(MOST_SAMPLED, _MOST_FEATURES // len(reviews))
    slides = [sampled(each, most) for each in chances.slides]

    def features(stage: str, of_judged: bool) -> list[np.ndarray]:
        found = []
        for done, (review, slide) in enumerate(zip(reviews, slides, strict=True)):
            progress(stage, done, len(reviews))
            assert review.pixels
            with review.pixels() as source:
                found.append(features_at(source, slide.xy_um[slide.judged == of_judged], detector))
        return found

    judged, before = features("Trying the last layer", True), replace(chances, slides=slides)
    logits = [before.logits(index)[each.judged] for index, each in enumerate(slides)]
    if not (found := refit(judged, logits, [each.verdicts[each.judged] for each in slides], cases)):
        return None
    # The weights were fitted on the scale of the chances.
    slope = max(float(chances.fit[1] + chances.fit[2] / 2), 0.3)
    rest = features("Scoring with the new last layer", False)
    moved = [
        replace(slide, logits=slide.logits + np.nan_to_num(np.vstack(rows)) @ weights / slope)
        for slide, weights, *rows in zip(slides, found.held_out, judged, rest, strict=True)
    ]
    return Chances.of(moved), found.weights / slope


def _gain(tried: HeldOut) -> float:
    return float(np.median(tried.after.f1 - tried.before.f1))


def _adapted(
    config: ModelConfig,
    setting: Setting,
    weights: np.ndarray | None,
    tried: HeldOut,
    reviews: Sequence[Review],
) -> ModelConfig:
    was, (threshold, scale, bias) = config.correction, setting
    both = sum(np.array(each) for each in (was.weights or None, weights) if each is not None)
    logits = np.array([min(logits_of(config.candidate_threshold), threshold), threshold])
    candidate, mitosis = sigmoid(scale * logits + bias).round(4).clip(1e-4, 1 - 1e-4).tolist()
    # Where even the weakest candidates are often mitoses, weaker ones are worth offering. None is dropped.
    deepest = round(float(sigmoid(scale * (logits[0] - _MOST_DEEPER) + bias)), 4)
    candidate = min(candidate, max(deepest, config.candidate_threshold))
    make_key()
    marks = {mark for each in reviews for mark in slide_marks(each.result.slide, each.case)}
    return config.but(
        description=f"{config.name}, adapted to {len(reviews)} reviewed slides",
        correction=Correction(
            weights=(scale * both).round(6).tolist() if np.ndim(both) else (),
            scale=round(scale * was.scale, 6),
            bias=round(scale * was.bias + bias, 6),
        ),
        mitosis_threshold=mitosis,
        candidate_threshold=candidate,
        false_alarms_per_mm2=round(tried.highest_rate + 0.005, 2),
        learnt_from=tuple(sorted(marks.union(config.learnt_from))),
        validation=Figures.of(tried.after).model_dump(),
    )
