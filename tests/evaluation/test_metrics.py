import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from mitocount.evaluation.comparing import differences
from mitocount.evaluation.counts import SlideCount, count_agreement
from mitocount.evaluation.metrics import Counts, Curve, intervals
from mitocount.evaluation.scoring import evaluate_views
from mitocount.evaluation.views import Rule, View, as_rows


@pytest.mark.parametrize(
    ("counts", "recall", "precision", "f1"),
    [
        ((590, 229, 20), 0.967, 0.720, 0.826),
        ((135, 890, 6), 0.957, 0.132, 0.232),
        ((187, 594, 9), 0.954, 0.239, 0.383),
    ],
)
def test_the_papers_counts_give_its_figures(counts, recall, precision, f1):
    figures = Counts(*counts).figures()
    assert [round(figures[key], 3) for key in ("recall", "precision", "f1")] == [recall, precision, f1]


def hits_by_brute_force(truth, found, by):
    away = np.abs(truth[:, None] - found)
    shared = np.clip(16 - away, 0, None).prod(-1)
    close = np.hypot(*np.moveaxis(away, -1, 0)) <= 7.5 if by == "distance" else shared / (512 - shared) >= 0.5
    return close[linear_sum_assignment(close, maximize=True)].sum()


@given(st.integers(0, 10**6), st.sampled_from(["distance", "iou"]))
def test_the_threshold_search_equals_brute_force(seed, by):
    rng = np.random.default_rng(seed)
    views = []
    for _ in range(3):  # crowded, so that pairs compete, and with tied scores
        truth, found = (rng.uniform(0, 25, (rng.integers(least, 9), 2)) for least in (0, 1))
        scores = rng.integers(1, 10, len(found)) / 10
        views.append(View("", as_rows(truth), as_rows(found), scores, scores >= 0.5))

    def f1(threshold):
        hits = sum(hits_by_brute_force(v.truth[:, :2], v.found[v.scores >= threshold, :2], by) for v in views)
        return 2 * hits / max(1, sum(len(v.truth) + (v.scores >= threshold).sum() for v in views))

    evaluation = evaluate_views(views, Rule(by=by))
    figures = evaluation.as_json()
    assert figures["f1"] == pytest.approx(f1(0.5))
    assert figures["best_f1"] == pytest.approx(max(f1(step / 100) for step in range(1, 101)))
    assert figures["best_f1"] == pytest.approx(f1(figures["best_threshold"]))
    assert figures["hits"] + len(evaluation.misses) == sum(len(view.truth) for view in views)


def view(hits, false_alarms, case):
    truth = np.column_stack([np.arange(hits) * 50.0, np.zeros(hits)])
    found = np.vstack([truth, np.full((false_alarms, 2), -100.0)])
    return View(
        "", as_rows(truth), as_rows(found), np.ones(len(found)), np.ones(len(found), bool), {"case": case}
    )


def test_counts_are_pooled_before_the_ratio():
    figures = evaluate_views([view(9, 0, "a"), view(1, 9, "b")], Rule()).as_json()
    assert figures["precision"] == pytest.approx(10 / 19)
    assert [figures["by_case"][case]["precision"] for case in "ab"] == [1, 0.1]


def test_intervals_resample_patients_not_their_images():
    views = [view(5, 20 * (case % 2), str(case)) for case in range(6) for _ in range(20)]
    by_case = evaluate_views(views, Rule())
    by_image = evaluate_views([View(*list(vars(each).values())[:5]) for each in views], Rule())
    assert (by_case.resampled, by_image.resampled) == ("cases", "images")
    assert np.ptp(by_case.intervals["f1"]) > 3 * np.ptp(by_image.intervals["f1"]) > 0


def test_an_interval_agrees_with_the_binomial():
    low, high = intervals(np.repeat(np.eye(3, dtype=int), (800, 0, 200), 0))["recall"]
    assert (low, high) == pytest.approx((0.775, 0.825), abs=0.004)


def test_average_precision_agrees_with_scikit_learn_and_froc_with_counting():
    from sklearn.metrics import average_precision_score

    rng = np.random.default_rng(0)
    scores = rng.random(200).round(1)
    hits = rng.random(200) < scores
    curve = Curve.of(scores, hits, 2 * hits.sum())
    assert curve.average_precision() == pytest.approx(average_precision_score(hits, scores) / 2)
    assert curve.recall_at((~hits & (scores >= 0.7)).sum()) == (hits & (scores >= 0.7)).sum() / (
        2 * hits.sum()
    )


def test_pairing_finds_a_small_steady_gain_among_unlike_cases():
    old, new = (evaluate_views([view(9, 5 * n + more, str(n)) for n in range(8)], Rule()) for more in (1, 0))
    assert new.intervals["f1"][0] < old.f1
    assert differences(old, new)["f1"].low > 0 and differences(old, old)["f1"] == (0, 0, 0)


def test_spearmans_correlation_agrees_with_scipy():
    from scipy.stats import spearmanr

    pairs = np.random.default_rng(0).poisson(2, (30, 2)).cumsum(1)
    slides = [SlideCount("", None, *each) for each in pairs.tolist()]
    assert count_agreement(slides)["spearman"] == pytest.approx(spearmanr(pairs).statistic)
