"""Which reviews to learn from, and which model to start from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mitocount.adaptation.evidence import Review, listed_figures
from mitocount.base.errors import MitocountError
from mitocount.base.text import case_key, listed
from mitocount.models.folder import Model, load_model, named_model

MOST_SLIDES = 200


class LeftOut(defaultdict[str, list[str]]):
    """Slides' names, by the reason."""

    def __init__(self) -> None:
        super().__init__(list)

    def notes(self) -> list[str]:
        return [f"Left out, as {reason}: {listed(names)}" for reason, names in self.items()]


def usable(reviews: Iterable[Review], left_out: LeftOut) -> list[Review]:
    """The latest signed review of each slide, newest first."""
    signed = []
    for review in reviews:
        result = review.result
        if not result.submission:
            left_out["not signed"].append(result.slide.name)
        elif not any(each.verdict for each in listed_figures(result)):
            left_out["none of the detector's figures has a verdict"].append(result.slide.name)
        else:
            signed.append((result.submission.time, result.slide.overview_sha256, result.slide.name, review))
    kept: list[Review] = []
    for *_, review in sorted(signed, key=lambda each: each[:3], reverse=True):
        slide = review.result.slide
        if len(kept) == MOST_SLIDES:
            left_out[f"the newest {MOST_SLIDES} are enough"].append(slide.name)
        elif any(slide.has_pixels_of(each.result.slide) for each in kept):
            left_out["the same slide has a later review"].append(slide.name)
        else:
            kept.append(review._replace(case=review.case or review.result.case))
    return kept


def case_numbers(reviews: Sequence[Review]) -> np.ndarray:
    """From 0. A slide with no stated case is a case of its own."""
    numbers: dict[object, int] = {}
    keys = [case_key(each.case) if each.case else index for index, each in enumerate(reviews)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def model_in_use(reviews: Sequence[Review]) -> Model:
    """That of the newest review, if it is installed. Else the bundled one."""
    try:
        return named_model(reviews[0].result.model.name if reviews else None)
    except MitocountError:
        return load_model()
