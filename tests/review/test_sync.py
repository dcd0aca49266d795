from dataclasses import replace

import pytest
import shapely

from made import cluster, result_of
from mitocount import MitocountError
from mitocount.annotations.model import Annotation
from mitocount.figures.figure import stable_id
from mitocount.results.objects import result_objects
from mitocount.review.outlines import outline_in
from mitocount.review.sync import sync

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
    assert outline_in([stroma, *result_objects(result_of(cluster(9)))]) is None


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
