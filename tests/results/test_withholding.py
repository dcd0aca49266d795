import pytest
import shapely

from made import cluster, result_of
from mitocount import apply_verdicts, rescore, submit
from mitocount.results.assessing import assess
from mitocount.results.wording import summary

TUMOR = shapely.box(0, 0, 6000, 6000)
HALF = shapely.box(3000, 0, 6000, 6000)
SMALL, LARGE = shapely.box(900, 900, 1900, 1700), shapely.box(3000, 3000, 5000, 4500)  # 0.8 and 3 mm²


def counted(rows, tumor=TUMOR, rate=0, **scan):
    return result_of(rows, tumor=tumor, rate=rate, **scan)


def confirmed(result):
    return apply_verdicts(result, {each.id: "confirmed" for each in result.figures})


@pytest.mark.parametrize(
    ("scan", "reason"),
    [
        ({"blurred_px": HALF}, "blur"),
        ({"flawed_px": {"ink": HALF}}, "left_out"),
        (
            {
                "blurred_px": shapely.box(3000, 0, 3600, 6000),
                "flawed_px": {"fold": shapely.box(4000, 0, 4900, 6000)},
            },
            "left_out",
        ),
        ({"doubtful_px": {"faded": HALF}}, "poor_scan"),
    ],
)
def test_tissue_that_may_hide_mitoses_withholds_all_but_the_top_score(scan, reason):
    signed = submit(confirmed(counted(cluster(9), **scan)), "a reviewer")
    assert (signed.count, signed.score, signed.least_score, signed.withheld) == (9, None, 2, reason)
    assert counted(cluster(15), **scan).score == 3
    assert counted(cluster(9), shapely.box(0, 0, 2900, 6000), **scan).score == 2


def test_what_is_left_out_is_not_counted_and_is_named():
    result = counted(
        cluster(3) + cluster(5, at=(5200, 1000)), flawed_px={"ink": shapely.box(5000, 0, 6000, 6000)}
    )
    assert (result.count, result.score, result.region.area_mm2) == (3, 1, 30)
    assert "left out: 6.00 mm² under ink" in summary(result)


@pytest.mark.parametrize(
    ("scan", "added"),
    [
        ({"blurred_px": shapely.box(1400, 900, 1800, 1300)}, (1600, 1100)),
        ({"tissue_px": shapely.box(990, 0, 6000, 6000)}, (985, 1300)),
        ({"tissue_px": shapely.box(990, 0, 6000, 6000)}, (700, 1300)),
    ],
)
def test_a_mitosis_that_a_person_adds_on_blur_or_glass_is_counted(scan, added):
    result = apply_verdicts(confirmed(counted(cluster(7), **scan)), added_px=[added])
    signed = submit(result, "a reviewer")
    assert (signed.count, signed.score, signed.figures_outside) == (8, 2, ())


def test_mitoses_added_deep_in_blurred_tumour_make_a_hotspot():
    result = apply_verdicts(
        counted([], blurred_px=HALF), added_px=[row[:2] for row in cluster(15, at=(5000, 3000))]
    )
    assert (result.count, result.score) == (15, 3)


@pytest.mark.parametrize(
    ("count", "rate", "score", "least"),
    [(7, 2, 1, 1), (9, 2, None, 1), (24, 2, None, 2), (35, 2, 3, 3), (7, None, 1, 1), (60, None, None, 1)],
)
def test_an_unreviewed_score_must_outlast_the_false_alarms(count, rate, score, least):
    result = counted(cluster(count), rate=rate)
    assert (result.count, result.score, result.least_score) == (count, score, least)
    assert result.withheld == (None if score else "false_alarms")
    assert confirmed(result).score == result.scheme.band(count).score


@pytest.mark.parametrize("count", [3, 40])
def test_without_an_outline_a_score_needs_a_review_or_the_users_word(count):
    made, score = counted(cluster(count)), 1 if count < 8 else 3
    result = assess(made, None, made.scheme, made.search)
    assert (result.count, result.score, result.least_score, result.withheld) == (count, None, 1, "no_outline")
    assert submit(confirmed(result), "a reviewer").score == rescore(result, all_tumor=True).score == score


@pytest.mark.parametrize(("count", "score", "least"), [(7, None, 1), (9, None, 2), (15, 3, 3)])
@pytest.mark.parametrize("tissue", [SMALL, SMALL | LARGE])
def test_a_count_from_a_small_piece_is_a_lower_bound_whatever_lies_beside_it(tissue, count, score, least):
    result = counted(cluster(count), tissue_px=tissue)
    assert (result.count, result.at_least, result.full_area, result.area_mm2) == (count, True, False, 0.8)
    assert (result.score, result.least_score, result.reported_count) == (score, least, None)


@pytest.mark.parametrize(
    ("small", "large", "named"), [(7, 7, 7), (5, 9, 5), (1, 0, 1), (3, 9, None), (1, 1, None)]
)
def test_a_denser_small_piece_is_named(small, large, named):
    result = counted(cluster(small) + cluster(large, at=(4000, 4000)), tissue_px=SMALL | LARGE)
    assert (result.count, result.full_area, result.withheld) == (large, True, None)
    assert (result.denser_piece and result.denser_piece.count) == named
    assert ("in 0.80 mm²" in summary(result)) == bool(named)


def test_a_window_that_is_mostly_glass_is_a_lower_bound():
    result = counted(cluster(9), tissue_px=shapely.box(0, 800, 6000, 1400), method="window")
    assert (result.at_least, result.withheld) == (True, "small_area")


@pytest.mark.parametrize("method", ["window", "grid"])
def test_a_window_with_some_glass_keeps_its_score(method):
    result = counted(cluster(9), tissue_px=TUMOR - shapely.box(500, 200, 1400, 900), method=method)
    assert (result.area_mm2 < 1.8, result.full_area, result.score) == (True, True, 2)


@pytest.mark.parametrize("debris", [[], [shapely.box(1000, 1590, 1120, 1710)]])
def test_levels_of_a_core_are_not_summed_unless_pooled(debris):
    levels = [shapely.box(900, 900 + 900 * n, 2200, 1500 + 900 * n) for n in range(3)]
    rows = [row for n in range(3) for row in cluster(8, at=(1000, 1200 + 900 * n))]
    result = counted(rows, tissue_px=shapely.MultiPolygon(levels + debris))
    assert (result.count, result.withheld) == (8, "small_area")
    assert rescore(result, pool=True).score == 3


def test_nests_in_one_piece_of_tissue_share_a_field():
    nests = shapely.MultiPolygon([shapely.box(900, 900 + 1500 * n, 2200, 1500 + 1500 * n) for n in range(3)])
    result = counted(cluster(5, at=(1000, 1200)) + cluster(5, at=(1000, 2700)), nests)
    assert (result.count, result.score, result.area_mm2) == (10, 2, pytest.approx(2, abs=1e-3))
