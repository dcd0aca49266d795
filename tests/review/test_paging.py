"""Reviews in pages, by a reviewer who follows a known truth."""

import numpy as np
import pytest
import shapely

import mitocount
from made import cluster, result_of
from mitocount import MitocountError, Result, apply_verdicts, rescore, submit
from mitocount.results.paging import further_page, next_page

TUMOR = shapely.box(0, 0, 6000, 6000)


def noise(count, seed=0, most=0.3):
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(0, 6000, (count, 2)), 0.02 + most * rng.beta(0.5, 3, count)]).tolist()


def slide(true_per_mm2, seed):
    """With 50 false figures per mm². Gives the result, and the ids of its true figures."""
    rng = np.random.default_rng([seed, 1])
    count = rng.poisson(true_per_mm2 * 36)
    true = np.column_stack([rng.triangular(0, 4000, 6000, (count, 2)), rng.beta(2, 0.8, count)])
    result = result_of(true.tolist() + noise(1800, seed, 0.95), tumor=TUMOR)
    return result, {each.id for each in result.figures if each.x_px in true[:, 0]}


def judge(result, ids, true):
    return apply_verdicts(result, {each: "confirmed" if each in true else "rejected" for each in ids})


def review(result, true):
    while page := next_page(result):
        assert len(page) <= 24
        assert all(each.verdict is None for each in result.figures if each.id in page)
        result = judge(result, page, true)
    return result


def calls(result):
    return {each.id for each in result.figures if each.label == "mitosis"}


def test_ten_pages_give_a_real_field_and_mostly_the_score_of_a_full_review():
    same = []
    for seed, per_mm2 in enumerate([0.3, 1, 1, 2, 2, 4, 4, 12]):
        result, true = slide(per_mm2, seed)
        signed = submit(review(result, true), "a reviewer")
        full = judge(result, [each.id for each in result.figures], true)
        assert signed.paging.pages_done <= 10
        assert set(signed.hotspot.figure_ids) <= true
        assert (
            0.7 * full.count - 1 <= signed.count == signed.hotspot.count <= full.count <= signed.bounds.upper
        )
        assert (signed.at_least, signed.area_mm2) == (False, pytest.approx(2, abs=1e-3))
        same.append(signed.score == full.score)
    assert sum(same) >= 7


def test_rejecting_everything_signs_nought_where_the_reviewer_looked():
    result, _ = slide(0, 0)
    signed = submit(review(result, set()), "a reviewer")
    assert (signed.count, signed.score, signed.at_least, signed.paging.why) == (0, 1, False, "unlikely")
    assert signed.paging.pages_done <= 4
    inside = [f for f in signed.figures if signed.hotspot.polygon_px.contains(shapely.Point(f.x_px, f.y_px))]
    assert {each.verdict for each in inside if each.label == "mitosis"} == {"rejected"}


@pytest.mark.parametrize("candidates", [0, 2000])
def test_a_low_grade_slide_starts_with_its_calls(candidates):
    scattered = [(500 + 1200 * n, 5500 - 1200 * n, 0.55) for n in range(5)]
    result = result_of(scattered + noise(candidates), tumor=TUMOR)
    assert set(next_page(result)[:5]) == calls(result)
    with pytest.raises(MitocountError, match="not finished"):
        submit(result, "a reviewer")


def test_a_slide_with_no_figures_is_ready_at_once():
    result = result_of([], tumor=TUMOR)
    assert next_page(result) == []
    assert (submit(result, "a reviewer").count, result.paging.why) == (0, "count_proven")


def test_the_top_score_can_be_signed_at_once_as_at_least():
    result = result_of(cluster(60), tumor=TUMOR)
    result = judge(result, next_page(result), calls(result))
    early, late = submit(result, "a reviewer"), submit(review(result, calls(result)), "a reviewer")
    assert (early.count, early.at_least, early.score) == (24, True, 3)
    assert (late.count, late.at_least, late.paging.why) == (60, False, "count_proven")


def test_ten_pages_end_a_field_too_full_to_finish():
    result = result_of([(1000 + 40 * (n % 20), 1000 + 40 * (n // 20), 0.9) for n in range(400)], tumor=TUMOR)
    signed = submit(review(result, calls(result)), "a reviewer")
    assert (signed.count, signed.at_least, signed.score) == (240, True, 3)


def test_ten_pages_do_not_cover_tumour_that_is_outlined_afterwards():
    rows = [row for row in noise(900) if row[0] < 2500] + cluster(60, 0.99, at=(5000, 5000))
    result = result_of(rows, tumor=shapely.box(0, 0, 2500, 6000))
    result = judge(result, [each.id for each in result.figures[:300]], set())
    result = rescore(result, tumor=TUMOR)
    assert result.paging.pages_done > 10
    assert submit(review(result, calls(result)), "a reviewer").score == 3


def test_chances_are_learnt_from_the_verdicts():
    result = result_of(cluster(24, 0.3) + cluster(40, 0.1, at=(1000, 1200)), tumor=TUMOR)
    everything = {each.id for each in result.figures}
    assert review(result, set()).paging.judged == 24
    assert review(result, everything).count == 64


def test_the_next_page_follows_from_the_verdicts_alone():
    result, true = slide(2, 0)
    first = next_page(result)
    stepped = judge(result, first, true)
    stored = Result.model_validate_json(stepped.model_dump_json())
    assert next_page(apply_verdicts(stored)) == next_page(stepped) != first
    assert next_page(apply_verdicts(stepped, dict.fromkeys(first))) == first


def test_going_on_proves_the_count_the_highest():
    result = result_of(cluster(9) + noise(400, most=0.05), tumor=TUMOR)
    true = calls(result)
    result = review(result, true)
    assert result.paging.why == "unlikely"
    while page := further_page(result):
        result = judge(result, page, true)
    assert (result.count, result.bounds.upper, result.paging.why) == (9, 9, "count_proven")


def test_unsure_is_not_counted_and_stays_in_the_upper_bound():
    result = result_of(cluster(9), tumor=TUMOR)
    page = next_page(result)
    verdicts = dict(zip(page, ["confirmed"] * 5 + ["atypical"] * 2 + ["unsure"] * 2, strict=True))
    result = apply_verdicts(result, verdicts)
    assert next_page(result) == further_page(result) == []
    signed = submit(result, "a reviewer")
    assert (signed.count, signed.atypical_count, signed.unsure_count, signed.detector_count) == (7, 2, 2, 9)
    assert (signed.score, signed.bounds.upper) == (1, 9)


def test_a_placed_field_is_reviewed_and_counted_alone():
    result = result_of(cluster(20) + cluster(9, at=(4500, 4500)), tumor=TUMOR)
    placed = apply_verdicts(result, field_px=result.runners_up[0].polygon_px.centroid.coords[0])
    assert set(next_page(placed)) == set(result.runners_up[0].figure_ids)
    signed = submit(review(placed, calls(result)), "a reviewer")
    assert (signed.count, signed.score, signed.paging.why, signed.bounds.upper) == (9, 2, "placed", 20)
    assert apply_verdicts(placed, free_field=True).count == 20


def test_a_field_placed_at_the_edge_grows_to_the_area_and_one_far_away_is_refused():
    result = result_of(cluster(3), tumor=shapely.box(0, 0, 3000, 3000))
    assert apply_verdicts(result, field_px=(3000, 10)).area_mm2 == pytest.approx(2, abs=1e-3)
    with pytest.raises(MitocountError, match="away from the tumour"):
        apply_verdicts(result, field_px=(5500, 5500))


@pytest.mark.parametrize("method", ["window", "grid", "hull"])
def test_every_method_is_reviewed_in_pages(method):
    result = result_of(cluster(10, at=(2600, 2000)) + noise(200), tumor=TUMOR, method=method)
    assert submit(review(result, calls(result)), "a reviewer").count == 10


def test_cores_are_reviewed_each_on_its_own():
    cores = shapely.MultiPolygon(
        [shapely.box(0, 1000 * n, 1000 + 1500 * n, 700 + 1000 * n) for n in range(4)]
    )
    rows = cluster(4, at=(100, 2100)) + cluster(9, at=(3000, 3100)) + noise(1500)
    result = result_of(rows, tumor=TUMOR, tissue_px=cores)
    signed = submit(review(result, calls(result)), "a reviewer")
    assert (signed.count, signed.score, signed.area_mm2) == (9, 2, pytest.approx(2, abs=1e-3))
    assert mitocount.review_order(result)[:24] == next_page(result)
