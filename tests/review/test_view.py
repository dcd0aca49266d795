from pathlib import Path

import pytest
import shapely

from made import cluster, result_of
from mitocount import Result, apply_verdicts, rescore, submit
from mitocount.results import wording
from mitocount.results.assessing import assess
from mitocount.review.view import view_of

TUMOR = shapely.box(0, 0, 6000, 6000)
CORES = shapely.MultiPolygon([shapely.box(900, 900 + 900 * n, 2900, 1500 + 900 * n) for n in range(3)])


def accepted(result):
    """As by Enter, with nothing flipped."""
    return apply_verdicts(result, {each.id: each.mark for each in view_of(result).page})


def test_one_line_follows_the_review():
    result, lines = result_of(cluster(30), tumor=TUMOR), []
    for step in (accepted, accepted, lambda result: submit(result, "Ann"), lambda result: result):
        lines.append((view_of(result).line, view_of(result).sign_text, wording.field_name(result, 0)[:19]))
        result = step(result)
    assert lines == [
        ("Nothing judged yet. About 2 pages.", "", "Hotspot: 30 mitoses"),
        (
            "24 mitoses so far: mitotic score 3 of 3. Sign now, or count on for about 1 more page.",
            "at least 24 mitoses, mitotic score 3 of 3",
            "Hotspot (in review)",
        ),
        (
            "30 mitoses in 2.00 mm²: mitotic score 3 of 3. Ready to sign.",
            "30 mitoses, mitotic score 3 of 3",
            "Hotspot: 30 mitoses",
        ),
        ("Signed by Ann: 30 mitoses in 2.00 mm², mitotic score 3 of 3.", "", "Hotspot: 30 mitoses"),
    ]


def test_calls_come_marked_and_judged_pictures_keep_their_verdicts():
    result = result_of([(1000, 1000, 0.3), (1100, 1000, 0.8), (1200, 1000, 0.9)], tumor=TUMOR)
    figures = [each.but(atypical=0.9 if each.score < 0.85 else 0.1) for each in result.figures]
    result = assess(result.with_figures(figures), result.region.outline, result.scheme, result.search)
    assert [each.mark for each in view_of(result).page] == ["confirmed", "atypical", "rejected"]
    assert (result.atypical_count, view_of(result).judged) == (1, ())
    assert [each.mark for each in view_of(accepted(result)).judged] == ["atypical", "confirmed", "rejected"]


@pytest.mark.parametrize(("count", "offered"), [(1, False), (7, True), (8, False), (13, True), (20, False)])
def test_a_look_is_offered_only_where_it_could_change_the_score(count, offered):
    result = result_of(cluster(count), tumor=TUMOR)
    assert not view_of(result).look_over.offered
    view = view_of(accepted(result))
    assert (view.look_over.offered, view.can_sign, len(view.look_over.tour_px) > 10) == (offered, True, True)
    assert not view_of(apply_verdicts(accepted(result), looked_over=1)).look_over.offered


def test_cores_are_offered_pooling_or_a_smaller_area_at_the_start():
    result = result_of(cluster(5) + cluster(5, at=(1000, 2000)), tumor=TUMOR, tissue_px=CORES)
    offer = view_of(result).small_pieces
    assert (offer.can_pool, offer.area_mm2) == (True, 1.2)
    assert view_of(accepted(result)).line == "At least 5 mitoses in 1.20 mm²: no score. Ready to sign."
    for choice, count in (({"pool": True}, 10), ({"area_mm2": offer.area_mm2}, 5)):
        taken = accepted(apply_verdicts(result, **choice))
        assert (view_of(taken).small_pieces, taken.count, taken.score) == (None, count, 2)
    assert view_of(rescore(result, scheme="gist")).small_pieces.model_dump(exclude={"text"}) == {
        "can_pool": False,
        "area_mm2": None,
    }


def test_choosing_a_quieter_area_is_said_wherever_the_count_is():
    result = accepted(result_of(cluster(12) + cluster(3, at=(4500, 4500)), tumor=TUMOR))
    result = apply_verdicts(result, field_px=view_of(result).fields[1].centre_px)
    view, signed = view_of(result), submit(result, "Ann")
    assert [(each.label, each.count) for each in view.fields] == [("Chosen area", 3), ("Other area 1", 12)]
    for text in (" ".join(view.notes), wording.summary(signed), wording.sentence(signed)):
        assert "another holds 12 confirmed" in text


def test_what_is_not_counted_is_named():
    result = accepted(result_of(cluster(8), tumor=shapely.box(0, 0, 3000, 3000)))
    result = apply_verdicts(result, {result.figures[0].id: "unsure"}, added_px=[(5000, 5000)])
    assert view_of(result).notes[-2:] == (
        "1 unsure, not counted (if counted: mitotic score 2 of 3).",
        "Not counted: 1 mitosis outside the outlined tumour.",
    )


@pytest.mark.parametrize("count", [3, 9])
def test_a_mast_cell_result_shows_no_number_that_reads_as_a_grade(count):
    result = accepted(rescore(result_of(cluster(count), tumor=TUMOR), scheme="canine-mast-cell"))
    signed = submit(result, "Ann")
    shown = [
        view_of(result).line,
        wording.summary(signed),
        wording.sentence(signed),
        wording.field_name(signed, 0),
    ]
    for text in shown:
        assert ("high grade" if count > 6 else "does not establish low grade") in text
        assert not any(
            word in text.lower() for word in ("score 1", "score 2", "score: 2", "field", "runner", "hand")
        )


def test_the_sentence_for_the_laboratory():
    result = accepted(result_of(cluster(9), tumor=TUMOR))
    signed = submit(apply_verdicts(result, {result.figures[0].id: "atypical"}), "Ann")
    assert wording.sentence(signed).startswith(
        "Mitotic count: 9 mitoses in 2.00 mm², 1 atypical. Nottingham (human invasive breast carcinoma): "
        "mitotic score 2 of 3. Computer-assisted, reviewed by Ann on "
    )


def test_a_result_of_format_1_has_a_view_and_its_scheme_is_still_the_bundled_one():
    stored = Result.load(Path(__file__).parents[1] / "stored/1/result.json")
    assert view_of(stored).line.startswith("Signed by")
    assert rescore(stored, scheme=stored.scheme.name).is_signed
    unsigned = result_of(cluster(9), tumor=TUMOR).but(paging=None)
    assert len(view_of(unsigned).page) == 9


def test_the_tour_keeps_to_the_level_that_is_counted():
    levels = shapely.MultiPolygon([shapely.box(0, 900 + 900 * n, 6000, 1500 + 900 * n) for n in range(3)])
    rows = cluster(7, at=(3000, 2100)) + cluster(2, at=(3000, 1200))
    view = view_of(accepted(result_of(rows, tumor=TUMOR, tissue_px=levels)))
    assert all(1800 < y < 2400 for _, y in view.look_over.tour_px)
    assert (len(view.look_over.tour_px), len(view.judged)) == (18, 7)


def test_amendments_and_second_readings_are_noted_but_not_to_a_blind_reader():
    signed = submit(accepted(result_of(cluster(9), tumor=TUMOR)), "Ann")
    amending = apply_verdicts(signed, {signed.figures[0].id: "rejected"}, amend=True)
    assert view_of(amending).notes[-1] == "Being amended; Ann signed 9 mitoses before."
    blind = apply_verdicts(submit(amending, "Ann"), second_reading=True)
    assert "Ann" not in view_of(blind).model_dump_json()
    assert view_of(submit(accepted(blind), "Bob")).notes[-2:] == (
        "Amended; Ann signed 9 mitoses before.",
        "Second reading by Bob: 9 in 2.00 mm², the same score.",
    )
