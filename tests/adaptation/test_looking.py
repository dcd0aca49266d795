"""With a judge whose features show what its logit does not: this laboratory's look-alikes are redder."""

from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import mitocount
from laboratory import signed
from mitocount.adaptation.adapting import adapt
from mitocount.adaptation.evidence import Review
from mitocount.adaptation.looking import boxes_wanted
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount.models.config import Correction, Judging
from mitocount.models.folder import Model, load_model
from mitocount.slides.opening import open_slide
from training_support import dark_discs, draw


def judge(patches):
    red, green, blue = (patches[:, 18:22, 18:22].mean((1, 2)) / 10).T
    return np.column_stack([2 * (4.5 - green), 0 * red, red, green, blue, 0 * red + 20])[..., None, None]


@pytest.fixture
def model(monkeypatch):
    networks = {"detector": dark_discs, "judge": judge}
    monkeypatch.setattr("mitocount.detection.detector.network_for", lambda _, stage, __: networks[stage])
    bundled, judging = load_model(), Judging(least_score=0.5, patch_px=40, views=1, features=4)
    changes = {"judging": judging, "validation": {}}
    return Model(
        bundled.folder, bundled.config.but(mitosis_threshold=0.5, candidate_threshold=0.02, **changes)
    )


def drawn(seed):
    rng = np.random.default_rng(seed)
    spots = rng.permutation(np.array(list(np.ndindex(10, 7))))[:40] * 64 + 36
    pixels = draw((660, 480), np.empty((0, 2)), seed)
    for number, spot in enumerate(spots.tolist()):
        is_mitosis = number < 20
        green = rng.uniform(20, 45) if is_mitosis else rng.uniform(28, 53)
        cv2.circle(pixels, spot, 7, (rng.normal(55 if is_mitosis else 85, 4), green, 115), -1)
    return pixels, spots[:20]


def review(seed, counted_with, adapted):
    """Its pixels are only those that a remote client would have sent."""
    pixels, mitoses = drawn(seed)
    result = signed(mitocount.count(pixels, mpp=0.5, model=counted_with, all_tumor=True), mitoses)
    sent = {(*corner, *size, mpp) for corner, size, mpp in boxes_wanted(result, adapted)}

    @contextmanager
    def opened():
        with open_slide(pixels, 0.5) as slide:

            def read(corner, size, mpp):
                assert (*corner, *size, mpp) in sent
                return slide.read(corner, size, mpp)

            shared = ("name", "size_px", "pixel_size", "overview")
            yield SimpleNamespace(read=read, **{key: getattr(slide, key) for key in shared})

    return Review(result, opened)


def f1_on_a_new_slide(model):
    pixels, mitoses = drawn(99)
    calls = positions_px(
        each for each in mitocount.detect(pixels, mpp=0.5, model=model) if each.label == "mitosis"
    )
    return 2 * len(match_points(calls, mitoses, 10)) / (len(calls) + len(mitoses))


def test_the_last_layer_learns_what_no_threshold_can(model):
    done = adapt([review(seed, model, model) for seed in range(6)], model=model)
    assert done.installed and done.last_layer
    assert f1_on_a_new_slide(model) < 0.8 and f1_on_a_new_slide("lab") > 0.95


def test_reviews_of_an_older_model_serve_too(model):
    changes = {"correction": Correction(scale=0.5, bias=-2), "candidate_threshold": 0.01}
    older = Model(model.folder, model.config.but(**changes))
    own, again = (
        adapt([review(seed, each, model) for seed in range(5)], model=model, keep_calls=True).before
        for each in (model, older)
    )
    assert own.count_error > 0.4 and again.model_dump() == pytest.approx(own.model_dump(), rel=0.15)
