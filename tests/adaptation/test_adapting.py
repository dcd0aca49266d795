from functools import cache

import numpy as np
import pytest

from laboratory import counted, signed, slide
from mitocount import MitocountError, apply_verdicts, submit
from mitocount.adaptation.adapting import adapt
from mitocount.adaptation.chances import logistic
from mitocount.adaptation.evidence import Review, evidence_of, offered_share
from mitocount.adaptation.last_layer import refit
from mitocount.evaluation.leaks import has_learnt, slide_marks
from mitocount.models.folder import Model, installed_models, load_model
from mitocount.models.peaks import sigmoid

BUNDLED = load_model()
MODEL = Model(
    BUNDLED.folder, BUNDLED.config.but(mitosis_threshold=0.5, candidate_threshold=0.03, validation={})
)


@cache
def reviews(shift):
    return [signed(*counted(seed, shift, MODEL)) for seed in range(10)]


def on_new_slides(config, shift):
    """F1, the count's error, the false alarms per mm², and the summed confidences against the truth."""
    hits = calls = mitoses = expected = 0
    for rows, true in (slide(seed, shift) for seed in range(100, 200)):
        scores = sigmoid(config.correction.of(rows[:, 2]))
        called = scores >= config.mitosis_threshold
        hits, calls = hits + called[: len(true)].sum(), calls + called.sum()
        mitoses, expected = mitoses + len(true), expected + scores.sum()
    return 2 * hits / (calls + mitoses), calls / mitoses - 1, (calls - hits) / 1600, expected / mitoses


@pytest.mark.parametrize("shift", [2, -1.5])
def test_ten_reviews_bring_the_count_within_15_percent_though_they_favour_likely_figures(shift):
    judged = [each.rows(each.judged) for each in map(evidence_of, reviews(shift))]
    assert sum(len(each.logits) for each in judged) < 0.6 * sum(len(each.figures) for each in reviews(shift))
    done = adapt(reviews(shift), model=MODEL)
    assert (done.installed, done.model) == (True, "lab")
    config = load_model("lab").config
    (f1_before, error_before, *_), after = (on_new_slides(each, shift) for each in (MODEL.config, config))
    f1, error, rate, confidences = after
    assert abs(error) < 0.15 < abs(error_before) and f1 > f1_before
    assert confidences == pytest.approx(1, abs=0.2)
    assert rate < config.false_alarms_per_mm2 < 3 * rate
    assert config.correction.score_before(config.candidate_threshold) <= 0.031


def test_a_model_that_is_right_already_is_kept():
    done = adapt(reviews(0), model=MODEL)
    assert not done.installed and "Nothing was installed" in done.text
    assert list(installed_models()) == ["fast"]


def test_the_same_calls_can_be_given_the_laboratorys_rate():
    config = load_model(adapt(reviews(2), model=MODEL, keep_calls=True).model).config
    before, after = (on_new_slides(each, 2) for each in (MODEL.config, config))
    assert after[:3] == pytest.approx(before[:3], rel=0.005)
    assert 0.9 * before[2] < config.false_alarms_per_mm2 < 1.5 * before[2]


def test_verdicts_given_by_lot_teach_nothing():
    rng = np.random.default_rng(0)
    drawn = [
        each.but(
            figures=[f.but(verdict=f.verdict and rng.choice(["confirmed", "rejected"])) for f in each.figures]
        )
        for each in reviews(0)
    ]
    done = adapt(drawn, model=MODEL)
    assert done.haphazard and not done.installed


def test_too_few_cases_are_told_how_many_more_and_only_signed_slides_count_once():
    unsigned = counted(50, 2, MODEL)[0]
    given = [Review(each, case="P1" if n < 2 else None) for n, each in enumerate(reviews(2)[:4])]
    given[1] = given[1]._replace(case=" p1")
    done = adapt([*given, reviews(2)[3], unsigned], model=MODEL)
    assert (done.installed, done.slides, done.cases, done.more_cases) == (False, 4, 3, 2)
    assert (
        "about 2 more cases" in done.text and "not signed: S-50.tif" in done.text and "S-3.tif" in done.text
    )
    assert adapt([]).more_cases == 5


def test_another_models_confidences_are_never_taken_for_this_ones():
    done = adapt(reviews(2))
    assert done.slides == 0 and "counted with another model" in done.text


def test_the_model_knows_its_cases_and_holds_no_name(home, tmp_path, monkeypatch):
    given = [Review(each, case=f"Meier-{n}") for n, each in enumerate(reviews(2))]
    names = [adapt(each, model=MODEL).model for each in (given, given[::-1])]
    first, second = map(load_model, names)
    assert names == ["lab", "lab-2"] and first.config.correction == second.config.correction
    text = (first.folder / "model.json").read_text()
    assert "meier" not in text.lower() and "S-1" not in text
    other = counted(50, 2, MODEL)[0].slide
    assert has_learnt(first, slide_marks(other, "MEIER-3")) and not has_learnt(
        first, slide_marks(other, "Meier")
    )
    with pytest.raises(MitocountError, match="is installed"):
        adapt(given, model=MODEL, name="lab")
    monkeypatch.setenv(
        "MITOCOUNT_HOME", str(tmp_path)
    )  # elsewhere names cannot be tried, and pixels still tell
    assert not has_learnt(first, slide_marks(other, "Meier-3"))
    assert has_learnt(first, slide_marks(reviews(2)[0].slide, None))


def test_unsure_teaches_nothing_and_atypical_is_a_mitosis():
    result = counted(0, 0, MODEL)[0]
    given = dict(zip((each.id for each in result.figures), ("unsure", "atypical", "rejected"), strict=False))
    evidence = evidence_of(apply_verdicts(result, given))
    assert len(evidence.logits) == len(result.figures) - 1
    assert evidence.verdicts[evidence.judged].tolist() == [1, 0]


def test_mitoses_that_reviewers_add_show_what_is_never_offered():
    result = reviews(2)[0]
    found, middle = result.count, np.array(result.hotspot.polygon_px.centroid.coords[0])
    searched = submit(apply_verdicts(result, amend=True, looked_over=1), "a")
    added = apply_verdicts(result, added_px=[middle + 21 * n for n in range(10)], amend=True, looked_over=1)
    assert offered_share([result], 0.9) == pytest.approx(0.9)
    assert offered_share([searched] * 5, 0.9) > 0.97
    assert offered_share([added] * 5, 0.9) == pytest.approx(found / (found + 10), abs=0.06)


def test_the_regression_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    terms = rng.normal(0, 3, (300, 3))
    truth = rng.random(300) < sigmoid(terms @ (2, -1, 0))
    theirs = LogisticRegression(C=4, fit_intercept=False, tol=1e-8).fit(terms, truth).coef_[0]
    assert logistic(terms, truth, np.tile((0.0, 2), (3, 1)))[0] == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("telling", [0, 2])
def test_the_last_layer_is_refitted_only_where_features_tell_more(telling):
    rng = np.random.default_rng(0)
    features, logits = rng.normal(1, 1, (10, 60, 32)), rng.normal(0, 1, (10, 60))
    verdicts = rng.random((10, 60)) < sigmoid(logits + telling * (features[..., 0] - features[..., 1]))
    found = refit(features, logits, verdicts, np.arange(10))
    assert (found is not None) == bool(telling)
    if found:
        assert (found.weights.argmax(), found.weights.argmin()) == (0, 1)
        assert abs(np.mean(features @ found.weights)) < 1e-6
