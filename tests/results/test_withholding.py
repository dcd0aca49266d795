import pytest
import shapely

from made import cluster, result_of
from mitocount import MitocountError, apply_verdicts, case_of, rescore, submit

BLURRED = shapely.box(3000, 0, 6000, 6000)
BIOPSY = shapely.box(900, 900, 1900, 1700)


def test_blur_is_left_out_and_withholds_all_but_the_top_score():
    result = result_of(cluster(3) + cluster(5, at=(4000, 1000)), blurred_px=BLURRED)
    assert (result.count, result.score, result.withheld) == (3, None, "blur")
    assert (result.region.area_mm2, result.region.blurred_mm2) == (18, 18)
    assert result_of(cluster(15), blurred_px=BLURRED).score == 3
    assert result_of(cluster(3), blurred_px=shapely.box(5000, 0, 6000, 6000)).score == 1


def test_false_alarms_withhold_a_score_until_review():
    result = result_of(cluster(9), rate=2)
    assert (result.count, result.score, result.least_score, result.withheld) == (9, None, 1, "false_alarms")
    assert apply_verdicts(result, {each.id: "confirmed" for each in result.figures}).score == 2
    assert [result_of(cluster(count), rate=rate).score for count, rate in ((7, 2), (30, 2), (9, 0.2))] == [
        1,
        3,
        2,
    ]


def test_a_case_takes_its_highest_count_and_says_where():
    case = case_of([result_of(cluster(3), name="a"), result_of(cluster(9, at=(4000, 4000)), name="b")])
    assert (case.count, case.score, case.slide, case.status) == (9, 2, "b", "unreviewed")
    assert case.x_px == pytest.approx(4160, abs=1)


@pytest.mark.parametrize(
    ("other", "score"),
    [({"tumor": BIOPSY}, 1), ({"blurred_px": BLURRED}, None), ({"rate": 2, "rows": cluster(9)}, None)],
)
def test_a_case_is_withheld_where_a_slide_may_hide_more(other, score):
    assert case_of([result_of(cluster(3)), result_of(**{"rows": cluster(2), **other})]).score == score


def test_a_range_stays_a_range_in_the_case():
    ranged = submit(result_of(cluster(5, 0.3)), "a reviewer")
    assert case_of([ranged, result_of(cluster(3))]).count_range == (3, 5)
    assert case_of([ranged, result_of(cluster(6))]).count == 6


def test_a_case_needs_one_scheme():
    result = result_of(cluster(3))
    with pytest.raises(MitocountError, match="different schemes"):
        case_of([result, rescore(result, scheme="gist")])
