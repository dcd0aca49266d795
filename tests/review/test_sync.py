from dataclasses import replace

import pytest
import shapely

from made import cluster, result_of
from mitocount import MitocountError, apply_verdicts
from mitocount.annotations.model import Annotation
from mitocount.figures.figure import stable_id
from mitocount.results.history import SignedError
from mitocount.results.objects import result_objects
from mitocount.review.outlines import outline_in
from mitocount.review.sync import sync
from mitocount.review.verdicts import Judgement

TUMOR = Annotation(shapely.box(0, 0, 3000, 3000), label="Tumour", id="t")


def applied(objects, changes):
    changed = {each.id: each for each in changes.change}
    return [changed.get(each.id, each) for each in objects if each.id not in changes.remove] + changes.add


def classed(objects, label, count):
    ids = [each.id for each in objects if each.kind == "detection"][:count]
    return [replace(each, label=label) if each.id in ids else each for each in objects]


def test_a_second_sync_changes_nothing():
    first = sync(result_of(cluster(9)), [TUMOR])
    assert len(first.add) == 10
    second = sync(first.result, applied([TUMOR], first))
    assert (second.add, second.change, second.remove, second.result) == ([], [], [], first.result)


@pytest.mark.parametrize(
    ("label", "count", "lower"),
    [
        ("Mitosis", 9, 2),
        ("mitotic figure", 9, 2),
        ("Apoptosis", 7, 0),
        ("Mitosis candidate", 7, 0),
        (None, 9, 0),
    ],
)
def test_a_class_is_a_verdict(label, count, lower):
    result = result_of(cluster(9))
    objects = classed(result_objects(result), label, 2)
    changes = sync(result, objects)
    assert (changes.result.count, changes.result.bounds.lower) == (count, lower)
    again = sync(changes.result, applied(objects, changes))
    assert (again.result, again.change) == (changes.result, [])


def test_the_old_class_takes_a_verdict_back():
    result = result_of(cluster(9))
    judged = sync(result, classed(result_objects(result), "Not mitosis", 2)).result
    assert sync(judged, result_objects(result)).result == result


def test_deleting_objects_judges_nothing():
    result = result_of(cluster(9))
    judged = sync(result, classed(result_objects(result), "Mitosis", 2)).result
    assert sync(judged, []).result == judged


def test_verdicts_in_the_objects_outlive_a_new_detection_run():
    objects = classed(result_objects(result_of(cluster(9))), "Not mitosis", 3)
    changes = sync(result_of(cluster(9, at=(1002, 1001))), objects)
    assert (changes.result.count, len(changes.result.figures)) == (6, 9)
    after = applied(objects, changes)
    assert len(after) == 10
    assert [each for each in after if each.label == "Not mitosis"] == objects[1:4]


@pytest.mark.parametrize("own", [cluster(9, at=(3000, 3000)), []])
def test_verdicts_pasted_from_another_slide_are_refused(own):
    objects = classed(result_objects(result_of(cluster(9))), "Mitosis", 1)
    with pytest.raises(MitocountError, match="another slide's"):
        sync(result_of(own), objects)


def test_added_figures_and_own_points_count_once():
    result = result_of(cluster(2))
    added = Annotation(
        shapely.Point(1300, 1300),
        label="Mitosis",
        kind="detection",
        id=stable_id(1),
        metadata={"mitocount": "figure"},
    )
    own = Annotation(shapely.MultiPoint([(1001, 1000), (1200, 1200)]), label="Mitosis", id="own")
    objects = [*result_objects(result), added, own]
    changes = sync(result, objects)
    assert (changes.result.count, changes.result.bounds.lower) == (4, 3)
    assert not {"own", added.id} & set(changes.remove)
    assert (
        sync(changes.result, [each for each in applied(objects, changes) if each is not own]).result.count
        == 3
    )


def test_a_redrawn_outline_is_followed():
    result = result_of(cluster(9), tumor=outline_in([TUMOR]))
    necrosis = Annotation(shapely.box(900, 900, 1100, 1100), label="Necrosis")
    assert sync(result, [TUMOR, necrosis]).result.count == 6


def test_a_selection_outranks_the_classes():
    stroma = Annotation(shapely.box(3000, 3000, 5000, 5000), label="Stroma", id="s")
    assert outline_in([TUMOR, stroma], ["s"]).polygon_px.equals(stroma.geometry)
    assert outline_in(result_objects(result_of(cluster(9)))) is None


def signed_with(objects):
    result = result_of(cluster(9), tumor=outline_in(objects))
    changes = sync(result, objects + classed(result_objects(result), "Mitosis", 9), submit_as="first")
    return changes.result, objects + result_objects(changes.result)


@pytest.mark.parametrize(
    "drawn", [[], [replace(TUMOR, geometry=shapely.box(3000, 3000, 6000, 6000), id="u")]]
)
def test_a_signature_does_not_outlive_its_outline(drawn):
    signed, objects = signed_with([TUMOR])
    with pytest.raises(SignedError, match="outline would change"):
        sync(signed, objects[1:] + drawn)
    amended = sync(signed, objects[1:] + drawn, Judgement(amend=True)).result
    assert (amended.count, amended.is_signed, amended.earlier_submissions) == (
        0 if drawn else 9,
        False,
        (signed,),
    )


def test_an_outline_drawn_after_signing_is_not_covered():
    signed, objects = signed_with([])
    with pytest.raises(SignedError, match="outline would change"):
        sync(signed, [*objects, TUMOR])


def test_a_slip_of_the_hand_on_a_signed_result_can_be_put_back():
    signed, objects = signed_with([TUMOR])
    slipped = classed(objects, "Not mitosis", 1)
    with pytest.raises(SignedError, match="verdicts would change"):
        sync(signed, slipped)
    changes = sync(signed, slipped, restore=True)
    assert (changes.result, applied(slipped, changes)) == (signed, objects)


def test_atypical_and_unsure_keep_their_meaning():
    result = result_of(cluster(9))
    changes = sync(result, classed(classed(result_objects(result), "Unsure", 3), "Mitosis: Atypical", 2))
    assert [each.verdict for each in changes.result.figures[:4]] == ["atypical", "atypical", "unsure", None]
    assert (changes.result.count, changes.result.bounds.upper, changes.change) == (8, 9, [])


def test_verdicts_from_python_and_from_qupath_are_both_kept():
    stored = result_of(cluster(9))
    moved_on = apply_verdicts(stored, {stored.figures[5].id: "rejected"})
    changes = sync(moved_on, classed(result_objects(stored), "Mitosis", 1), drawn_from=stored)
    assert [each.verdict for each in changes.result.figures if each.verdict] == ["confirmed", "rejected"]
    assert [each.label for each in changes.change] == ["Not mitosis"]


def test_a_second_reader_sees_no_class_of_the_first_and_changes_none():
    result = result_of(cluster(9))
    objects = classed(classed(result_objects(result), "Mitosis", 9), "Not mitosis", 1)
    first = sync(result, objects, submit_as="first")
    objects = classed(applied(objects, first), "Apoptosis", 1)
    begun = sync(first.result, objects, Judgement(second_reading=True))
    assert sync(begun.result, objects).result == begun.result  # had QuPath failed to redraw
    blind = applied(objects, begun)
    assert {each.label for each in blind if each.kind == "detection"} == {"Mitosis (unreviewed)"}
    blind = classed(blind, "Not mitosis", 9)
    done = sync(begun.result, blind, submit_as="second")
    assert (done.result.count, done.result.second_readings[0].count) == (8, 0)
    assert {each.id: each for each in applied(blind, done)}[objects[0].id].label == "Apoptosis"


def test_newer_objects_are_refused():
    result = result_of(cluster(1))
    newer = replace(result_objects(result)[1], metadata={"mitocount": "figure", "mitocount.format": "2"})
    with pytest.raises(MitocountError, match="newer mitocount"):
        sync(result, [newer])


def test_a_phase_is_neither_rejected_nor_passed_over():
    result = result_of(cluster(9))
    objects, own = result_objects(result), Annotation(shapely.Point(900, 900), label="Anaphase")
    for drawn in (classed(objects, "Metaphase", 2), [*objects, own]):
        with pytest.raises(MitocountError, match=r"Class them as Mitosis or 'Mitosis: \w+phase'"):
            sync(result, drawn)
    assert sync(result, classed(objects, "Mitosis: Metaphase", 2)).result.bounds.lower == 2
