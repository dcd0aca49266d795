import numpy as np
import pytest
import shapely

import mitocount
from made import cluster, random_rows, result_of
from mitocount import MitocountError, Result, apply_verdicts, submit
from mitocount.results.history import SignedError


def confirm_all(result):
    return apply_verdicts(
        result, {each.id: "confirmed" for each in result.figures if each.label == "mitosis"}
    )


@pytest.mark.parametrize("method", ["field", "window", "grid", "hull"])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_close_on_the_count_of_a_full_review(method, seed):
    tumor = shapely.Point(2000, 2000).buffer(1900).difference(shapely.Point(1800, 2200).buffer(500))
    result = result_of(random_rows(70, seed), method=method, tumor=tumor)
    rng = np.random.default_rng(seed)
    truth = {each.id: "confirmed" if rng.random() < each.score else "rejected" for each in result.figures}
    full = apply_verdicts(result, truth)
    while result.bounds.next_figures:
        before, first = result.bounds, result.bounds.next_figures[0]
        result = apply_verdicts(result, {first: truth[first]})
        assert before.lower <= result.bounds.lower <= full.count <= result.bounds.upper <= before.upper
        assert not result.bounds.score_settled or submit(result, "a reviewer").score == full.score
    assert result.bounds.count_settled
    assert submit(result, "a reviewer").count == full.count


def test_a_candidate_counts_only_once_confirmed():
    result = result_of(cluster(7) + cluster(1, 0.3, (1500, 1500)))
    assert (result.count, result.score, result.bounds.upper) == (7, 1, 8)
    result = apply_verdicts(result, {result.figures[-1].id: "confirmed"})
    assert (result.count, result.score, result.status) == (8, 2, "unreviewed")


def test_an_unfinished_review_cannot_be_submitted():
    with pytest.raises(MitocountError, match="the review is not finished"):
        submit(result_of(cluster(9)), "a reviewer")


def test_a_proven_top_score_is_signed_as_a_lower_bound():
    result = result_of(cluster(40))
    result = submit(
        apply_verdicts(result, {each.id: "confirmed" for each in result.figures[:15]}), "a reviewer"
    )
    assert (result.status, result.count, result.at_least, result.score) == ("reviewed", 15, True, 3)
    assert Result.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize(
    "change",
    [
        lambda result: mitocount.rescore(result, scheme="gist"),
        lambda result: mitocount.rescore(result, tumor=shapely.box(0, 0, 3000, 3000)),
        lambda result: mitocount.rescore(result, method="hull"),
        lambda result: apply_verdicts(result, {result.figures[0].id: "rejected"}, amend=True),
        lambda result: apply_verdicts(result, added_px=[(50, 50)], amend=True),
    ],
)
def test_a_change_undoes_the_review_and_keeps_the_submitted_version(change):
    submitted = submit(confirm_all(result_of(cluster(9))), "a reviewer")
    assert apply_verdicts(submitted) == mitocount.rescore(submitted) == submitted
    changed = change(submitted)
    assert (changed.status, changed.submission, changed.earlier_submissions) == (
        "unreviewed",
        None,
        (submitted,),
    )
    assert sum(each.verdict is not None for each in changed.figures) >= 9


@pytest.mark.parametrize(
    "change",
    [
        lambda result: apply_verdicts(result, {result.figures[0].id: "unsure"}),
        lambda result: apply_verdicts(result, added_px=[(50, 50)]),
        lambda result: apply_verdicts(result, field_px=(4000, 4000)),
        lambda result: apply_verdicts(result, case="another"),
        lambda result: submit(result, "a colleague"),
    ],
)
def test_a_signed_result_is_locked(change):
    signed = submit(apply_verdicts(confirm_all(result_of(cluster(9))), case="one"), "a reviewer")
    assert submit(signed, "a reviewer") == signed
    with pytest.raises(SignedError, match="a reviewer signed it"):
        change(signed)


def test_a_second_reading_is_blind_and_leaves_the_first_as_it_was():
    first = submit(apply_verdicts(confirm_all(result_of(cluster(9))), added_px=[(1300, 1300)]), "first")
    result = apply_verdicts(first, second_reading=True)
    assert [each.verdict for each in result.in_hand.figures] == [None] * 9
    ids = [each.id for each in result.in_hand.figures]
    result = apply_verdicts(apply_verdicts(result, {ids[0]: "rejected"}), second_reading=False)
    assert result.in_hand.count == 10
    result = apply_verdicts(result, dict.fromkeys(ids[1:], "confirmed"), second_reading=True)
    with pytest.raises(SignedError, match="scheme would change in a second reading"):
        apply_verdicts(result, area_mm2=3)
    result = Result.model_validate_json(submit(result, "second").model_dump_json())
    assert result.but(second_readings=()) == first
    assert [(each.submission.reviewer, each.count) for each in result.second_readings] == [("second", 8)]
    assert apply_verdicts(result, amend=True).second_readings == result.second_readings


def test_a_look_over_the_field_holds_for_that_field_alone():
    result = apply_verdicts(result_of(cluster(9) + cluster(8, at=(4500, 4500))), looked_over=0.5)
    assert result.looked_over == 0.5
    assert apply_verdicts(result, {each.id: "rejected" for each in result.figures[:9]}).looked_over == 0


def test_verdicts_survive_outside_the_outline():
    moved = mitocount.rescore(confirm_all(result_of(cluster(9))), tumor=shapely.box(3000, 3000, 6000, 6000))
    assert moved.count == 0
    assert mitocount.rescore(moved, tumor=shapely.box(0, 0, 3000, 3000)).bounds.lower == 9


def test_an_outline_may_not_reach_unscanned_tissue():
    half = shapely.box(0, 0, 3000, 6000)
    with pytest.raises(MitocountError, match="never scanned"):
        mitocount.rescore(
            result_of(cluster(9), tumor=half, scanned_px=half), tumor=shapely.box(0, 0, 4000, 6000)
        )


def test_adding_on_a_listed_figure_confirms_it():
    result = apply_verdicts(result_of(cluster(1, 0.3)), added_px=[(1003, 1001), (1200, 1200), (1200, 1200)])
    result = apply_verdicts(result, added_px=[(1201, 1200)])
    assert [(each.origin, each.verdict) for each in result.figures] == [
        ("detector", "confirmed"),
        ("person", "confirmed"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"verdicts": {"x": "confirmed"}}, "no such figure"),
        ({"added_px": [(-5, 5)]}, "off the slide"),
        ({"added_px": [(np.nan, 5)]}, "finite"),
    ],
)
def test_bad_verdicts_are_refused(arguments, cause):
    with pytest.raises(MitocountError, match=cause):
        apply_verdicts(result_of(cluster(1)), **arguments)


def test_the_order_lists_every_figure_once():
    result = result_of(random_rows(70, 0))
    assert sorted(mitocount.review_order(result)) == sorted(each.id for each in result.figures)
