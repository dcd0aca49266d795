"""Signed reviews → evidence → chances → a setting that is tried on held-out cases → an installed model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from mitocount.adaptation.chances import Chances
from mitocount.adaptation.choosing import LeftOut, case_numbers, model_in_use, usable
from mitocount.adaptation.correcting import adapted_config
from mitocount.adaptation.evidence import Evidence, Review, evidence_of, logits_of, offered_share
from mitocount.adaptation.fitting import HeldOut, best_setting, held_out
from mitocount.adaptation.last_layer import with_new_layer
from mitocount.adaptation.looking import detected_again, has_features
from mitocount.adaptation.verdict import Adapted, Figures, cases_lacking, cases_to_prove, is_haphazard, worded
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.detection.detector import load_detector
from mitocount.models.folder import Model, installed_models, load_model
from mitocount.models.installing import install
from mitocount.models.naming import free_place
from mitocount.results.result import Result

_USUAL_NAME = "lab"


def adapt(
    reviews: Iterable[Review | Result],
    *,
    name: str | None = None,
    model: str | Path | Model | None = None,
    keep_calls: bool = False,
    device: str | None = None,
    notes: Sequence[str] = (),
    progress: Progress = silent,
) -> Adapted:
    """Fit a model to a laboratory's signed reviews, and install it if it is better on held-out cases.

    `keep_calls` claims no gain: it installs the same calls, with local confidences and false-alarm rate.
    """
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

    if is_haphazard(slides):
        return worded(done.but(haphazard=True))

    results = [each.result for each in signed]
    share = offered_share(results, base.config.validation.get("candidate_recall", 1))
    areas_mm2 = np.array([each.region.area_mm2 for each in results])
    chances, weights, refitted = Chances.of(slides), None, None
    tried = held_out(chances, cases, areas_mm2, share)
    # Detecting again has used up the time, and the pixels that a client was asked for.
    can_look = all(each.pixels and each.result.model.sha256 == base.sha256 for each in signed)
    if has_features(base) and can_look and not keep_calls:
        try:
            refitted = with_new_layer(signed, chances, cases, load_detector(base, device), progress)
        except MitocountError as error:
            done = done.but(notes=(*done.notes, f"The last layer was not tried. {str(error).rstrip('.')}"))
    if refitted:
        other = held_out(refitted[0], cases, areas_mm2, share)
        if cases_to_prove(other, done.cases) == 0 and _gain(other) > _gain(tried):
            tried, (chances, weights) = other, refitted
    setting, after, more = best_setting(chances, share), tried.after, cases_to_prove(tried, done.cases)
    if keep_calls:
        setting = setting._replace(threshold=float(logits_of(base.config.mitosis_threshold)))
        after, more = tried.before, 0
    done = done.but(before=Figures.of(tried.before), after=Figures.of(after), more_cases=more or None)
    if more == 0:
        install(
            replace(base, config=adapted_config(base.config, setting, weights, after, share, signed)), name
        )
        done = done.but(installed=True, model=name, last_layer=weights is not None, same_calls=keep_calls)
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


def _gain(tried: HeldOut) -> float:
    return float(np.median(tried.after.f1 - tried.before.f1))
