import pytest
import shapely

from made import cluster, result_of
from mitocount import apply_verdicts, case_of, rescore, submit
from mitocount.results.cases import Brief, brief_of
from mitocount.results.worklist import CaseSlide, worklist

TUMOR, CORE = shapely.box(0, 0, 4000, 4000), shapely.box(900, 900, 1700, 1900)


def counted(count, tumor=TUMOR, **made):
    return result_of(cluster(count), tumor=tumor, **made)


def signed(result, reviewer="Dr First", verdict="confirmed"):
    return submit(apply_verdicts(result, {each.id: verdict for each in result.figures}), reviewer)


def row_of(*results):
    slides = [
        CaseSlide(name=f"A{n}", case="K", brief=each and brief_of(each)) for n, each in enumerate(results, 1)
    ]
    (row,) = worklist(slides)
    return row


def test_a_brief_serves_as_its_result_does():
    results = [signed(counted(3)), signed(counted(9, name="b"), verdict="atypical")]
    briefs = [Brief.model_validate_json(brief_of(each).model_dump_json()) for each in results]
    case = case_of(briefs)
    assert case == case_of(results)
    assert (case.count, case.score, case.atypical_count, case.slide, case.at_least) == (9, 2, 9, "b", False)


def test_a_small_slide_gives_a_lower_bound_if_it_is_highest_and_is_named_if_it_is_denser():
    highest = case_of([signed(counted(9, CORE)), signed(counted(0))])
    assert (highest.count, highest.at_least, highest.score, highest.least_score) == (9, True, None, 2)
    row = row_of(signed(counted(5, CORE)), signed(counted(6)))
    assert (row.count_text, row.score_text) == ("6 in 2.00 mm²", "mitotic score 1 of 3")
    assert "A1 is too small for the scheme, but denser: 5 in 0.80 mm²" in row.sentence
    cores = row_of(*(signed(counted(each, CORE)) for each in (4, 5, 3)), signed(counted(6))).sentence
    assert cores.count("denser") == 1 and "denser: 5 in" in cores


def test_a_slide_that_may_hide_mitoses_takes_the_score_out_of_the_cases_sentence():
    row = row_of(signed(counted(6)), signed(counted(2, blurred_px=shapely.box(2000, 0, 4000, 4000))))
    assert "no score, since too much of the tumour is blurred" in row.sentence
    assert "score 1" not in row.sentence


def test_the_worklist_follows_a_case_from_counting_to_its_second_reading():
    low, high = counted(3), counted(9)
    first = signed(high)
    blind = apply_verdicts(first, second_reading=True)
    steps = [
        ((None, None), "Not counted", "", "A1"),
        ((low, None), "1 of 2 slides counted", "3 in 2.00 mm² so far", "A1"),
        ((low, high), "To review", "9 in 2.00 mm²", "A2"),
        ((low, first), "1 of 2 slides signed", "9 in 2.00 mm²", "A1"),
        ((signed(low), first), "Signed by Dr First", "9 in 2.00 mm²", None),
        ((signed(low), apply_verdicts(first, amend=True)), "Being amended", "9 in 2.00 mm²", "A2"),
        ((signed(low), blind), "Second reading under way", "", "A2"),
        (
            (signed(low), signed(blind, "Dr Second", "rejected")),
            "Signed by Dr First; second reader gave another score",
            "9 in 2.00 mm²",
            None,
        ),
    ]
    for results, status, count, next_slide in steps:
        row = row_of(*results)
        assert (row.status_text, row.count_text, row.next_slide) == (status, count, next_slide)
        assert bool(row.sentence) == (next_slide is None)


def test_a_case_of_mixed_schemes_has_no_count_and_does_not_stop_the_worklist():
    row = row_of(counted(3), rescore(counted(3), scheme="gist"))
    assert (row.count_text, row.score_text) == ("", "")
    assert "different schemes" in row.status_text


@pytest.mark.parametrize("other", ["p1", " P 1"])
def test_a_case_is_one_however_it_is_spelt_and_slides_without_one_stay_apart(other):
    rows = worklist(
        [CaseSlide(name="a", case="P1"), CaseSlide(name="b", case=other), *[CaseSlide(name="HE")] * 2]
    )
    assert [(row.case, row.slides) for row in rows] == [("P1", ("a", "b")), *[("HE", ("HE",))] * 2]
