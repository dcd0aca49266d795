import csv
import json

import numpy as np
import pytest
import shapely
from sklearn.metrics import cohen_kappa_score

from mitocount.annotations.formats import read_annotations
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation
from mitocount.annotations.votes import votes_of

# Rai et al. 2024, Table 1: each annotator's count, the agreed count, and the two percentages.
TABLE_1 = {
    "F17-04773": (31, 31, 23, 74.19, 74.19),
    "F17-03141": (69, 89, 55, 79.71, 61.80),
    "F17-1261": (45, 46, 41, 91.11, 89.13),
    "F18-13364": (695, 517, 444, 63.88, 85.88),
    "F17-02232": (331, 264, 218, 65.86, 82.58),
    "F17-04911": (49, 58, 37, 75.51, 63.79),
    "F17-0549": (157, 142, 112, 71.34, 78.87),
    "F17-011577": (27, 29, 23, 85.19, 79.31),
    "F17-011777": (449, 367, 290, 64.59, 79.02),
    "F17-03855": (97, 87, 70, 72.16, 80.46),
    "F17-04900": (91, 86, 75, 82.42, 87.21),
    "F18-7832": (496, 401, 346, 69.76, 86.28),
    "F17-09700": (202, 187, 139, 68.81, 74.33),
    "F17-02641": (59, 48, 43, 72.88, 89.58),
    "F17-09926": (77, 71, 62, 80.52, 87.32),
    "F17-02723": (49, 52, 40, 81.63, 76.92),
    "F17-05935": (55, 46, 44, 80.00, 95.65),
    "F17-02120": (58, 53, 43, 74.14, 81.13),
    "F18-79705": (132, 99, 87, 65.91, 87.88),
}


def table(path, rows, header="x,y"):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def test_the_papers_table(cli, tmp_path):
    random = np.random.default_rng(0)
    for slide, (first, second, agreed, *_) in TABLE_1.items():
        cells = 400.0 * np.column_stack(np.divmod(np.arange(first + second - agreed), 30))
        table(tmp_path / f"one/{slide}.csv", random.permutation(cells[:first]))
        table(tmp_path / f"two/{slide}.svs.csv", cells[-second:] + random.uniform(-20, 20, (second, 2)))
    found = cli(
        "agree", tmp_path / "one", tmp_path / "two", "--mpp", 0.25, "--json", "--out", tmp_path / "t.csv"
    ).json
    assert {
        row["slide"]: (*row["counts"], row["agreed"], *row["percent"]) for row in found["slides"]
    } == TABLE_1
    assert (found["counts"], found["agreed"], found["average_percent"]) == (
        [3169, 2673],
        2192,
        [74.72, 81.12],
    )
    assert (found["pairs"][0]["f1"], found["pairs"][0]["kappa"]) == (2 * 2192 / (3169 + 2673), None)
    rows = {row[0]: row[1:6] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())}
    assert rows["F18-13364"] == ["695", "517", "444", "63.88", "85.88"]


def test_the_two_tupac_experts(cli, data):
    source = data / "annotations/tupac-two-experts.sqlite"
    found = cli("agree", source, "--mpp", 0.25, "--json").json
    votes = [votes_of(each) for each in read_annotations(source)]
    both = [(each["Expert 1"], each["Expert 2"]) for each in votes if {"Expert 1", "Expert 2"} <= set(each)]
    [pair] = found["pairs"]
    assert (len(votes), pair["both_judged"], pair["disagreed"]) == (7238, 7226, 1064)
    assert pair["kappa"] == pytest.approx(cohen_kappa_score(*zip(*both, strict=True)))
    assert (found["counts"], found["agreed"]) == ([2229, 2275], 1717)
    assert "Consensus" in found["notes"][0]


def test_disagreement_moves_the_hotspot_and_the_score(cli, tmp_path):
    a, b = (
        table(tmp_path / name, [(100 * n, 0) for n in span])
        for name, span in (("a.csv", range(9)), ("b.csv", range(3, 10)))
    )
    [slide] = cli("agree", a, b, "--mpp", 0.25, "--json").json["slides"]
    shown = [*slide["hotspots"], slide["hotspot_agreed"], slide["hotspot_union"]]
    assert [(each["count"], each["score"]) for each in shown] == [(9, 2), (7, 1), (6, 1), (10, 2)]
    assert "scores differ on 1 of 1" in cli("agree", a, b, "--mpp", 0.25).out


@pytest.fixture
def three(tmp_path):
    marks = {"a": [(0, 0), (500, 0), (900, 0)], "b": [(3, 0), (502, 0)], "c": [(6, 0), (0, 700)]}
    return [table(tmp_path / name / "slide.csv", rows) for name, rows in marks.items()]


@pytest.mark.parametrize(("keep", "kept"), [("all", 1), ("majority", 2), ("union", 4)])
def test_merge_keeps_by_rule_and_records_who_marked_what(cli, three, tmp_path, keep, kept):
    found = cli("merge", *three, "--mpp", 0.25, "--keep", keep, "--out", tmp_path / "m.csv", "--json").json
    assert (found["counts"], found["agreed"], found["kept"]) == ([3, 2, 2], 1, kept)
    merged = {(p.geometry.x, p.geometry.y): (p.label, p.name) for p in read_annotations(tmp_path / "m.csv")}
    assert (len(merged), merged[3, 0]) == (kept, ("Mitosis", "a, b, c"))
    disputed = read_annotations(tmp_path / "m-disputed.geojson")
    assert [(each.label, list(votes_of(each))) for each in disputed] == [
        ("Disputed", who) for who in (["c"], ["a", "b"], ["a"])
    ]


def test_half_is_no_majority(cli, three, tmp_path):
    ran = cli("merge", *three[:2], "--mpp", 0.25, "--keep", "majority", "--out", tmp_path / "m.xml", "--json")
    assert ran.json["kept"] == len(read_annotations(tmp_path / "m.xml")) == 2


def test_merge_writes_neither_file_over_an_input(cli, three, tmp_path):
    before = three[0].read_text()
    ran = cli("merge", *three, "--mpp", 0.25, "--out", tmp_path / "m.csv", "--disputed", three[0])
    assert "also an input" in ran.err
    assert (three[0].read_text(), (tmp_path / "m.csv").exists()) == (before, False)


def test_a_slide_that_someone_lacks_is_not_guessed_at(cli, three, tmp_path):
    table(tmp_path / "a/other.csv", [(1, 1)])
    command = ("agree", tmp_path / "a", tmp_path / "b", "--mpp", 0.25, "--json")
    assert "b: it has nothing for other" in cli(*command).err
    assert cli(*command, "--missing", "skip").json["counts"] == [3, 2]
    counted = cli(*command, "--missing", "empty").json
    assert (counted["counts"], counted["average_percent"]) == ([4, 2], [33.33, 100])


def test_points_of_different_slides_are_never_matched(cli, tmp_path):
    a, b = (table(tmp_path / f"{name}.csv", [(1, 1, f"{name}.svs")], "x,y,file") for name in "ab")
    assert "share no slide" in cli("agree", a, b, "--mpp", 0.25).err


def test_unknown_classes_are_asked_for_and_never_count_as_0(cli, tmp_path):
    a = table(tmp_path / "a.csv", [(1, 1, "MF?!x"), (500, 1, "Other")], "x,y,class")
    assert "--class" in cli("agree", a, a, "--mpp", 0.25).err
    found = cli("agree", a, a, "--mpp", 0.25, "--class", "MF?!x", "--json").json
    assert (found["counts"], found["pairs"][0]["kappa"]) == ([1, 1], 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [((), "--mpp"), (("--mpp", 0), "not a pixel size"), (("--mpp", 1, "--radius", 0), "--radius")],
)
def test_scale_and_radius_are_checked(cli, three, options, cause):
    assert cause in cli("agree", *three, *options).err


def test_merge_keeps_what_all_annotated_and_what_anyone_excluded(cli, tmp_path):
    for name, left in (("a", 0), ("b", 40)):
        drawn = [
            Annotation(shapely.Point(50, 50)),
            Annotation(shapely.box(left, 0, left + 100, 100), label="10 HPF"),
            Annotation(shapely.box(left, 0, left + 10, 10), label="Necrosis"),
        ]
        (tmp_path / f"{name}.geojson").write_text(format_geojson(drawn))
    cli("merge", tmp_path / "a.geojson", tmp_path / "b.geojson", "--mpp", 0.25, "--out", tmp_path / "m.csv")
    areas = {each.label: each.geometry.area for each in read_annotations(tmp_path / "m-areas.geojson")}
    assert areas == {"Annotated": 6000, "Ignore*": 200}


def test_an_arbiter_settles_a_majority_and_look_alikes_are_kept(cli, tmp_path):
    votes = [[1, 1]] * 4 + [[2, 2]] * 3 + [[1, 2, 1], [2, 1, 2], [1, 2]]
    boxes = [
        {"image_id": 1, "category_id": cast[-1], "labels": cast, "bbox": [20 * n, 0, 20 * n + 50, 50]}
        for n, cast in enumerate(votes)
    ]
    document = {
        "info": {"bbox_format": "xyxy"},
        "images": [{"id": n, "file_name": f"{n}.tiff"} for n in (1, 2)],
        "categories": [{"id": 1, "name": "mitotic figure"}, {"id": 2, "name": "not mitotic figure"}],
        "annotations": boxes,
    }
    (path := tmp_path / "votes.json").write_text(json.dumps(document))
    command = ("merge", path, "--mpp", 1, "--out", tmp_path / "m.csv", "--json")
    everyone = [word for n in "123" for word in ("--annotator", f"Expert {n}")]
    for options, wanted in (((), [4, 4, 3, 3]), (("--keep", "majority", *everyone), [4, 5, 1, 4])):
        found = cli(*command, *options).json
        assert [found[key] for key in ("agreed", "kept", "disputed", "look_alikes")] == wanted
    assert [each.label for each in read_annotations(tmp_path / "m.csv")] == ["Mitosis"] * 5 + [
        "Not mitosis"
    ] * 4
    assert [each["slide"] for each in cli("agree", path, "--mpp", 1, "--json").json["slides"]] == ["1.tiff"]


def test_an_arbiter_with_a_file_of_their_own_is_known_by_the_cells_they_saw(cli, tmp_path):
    votes = ["yy-"] * 6 + ["nn-"] * 2 + ["yny", "-yy", "ynn", "y-n", "y--"]
    for who, name in enumerate("abc"):
        labels = {"y": "mitosis", "n": "not mitosis"}
        rows = [f"{50 * n + who},9,{labels[v[who]]}" for n, v in enumerate(votes) if v[who] in labels]
        (tmp_path / f"{name}.csv").write_text("\n".join(["x,y,label", *rows]))
    files = [tmp_path / f"{name}.csv" for name in "acb"]
    found = cli("merge", *files, "--mpp", 1, "--keep", "majority", "--out", tmp_path / "m.csv", "--json").json
    assert [found[key] for key in ("agreed", "kept", "disputed", "look_alikes")] == [6, 8, 2, 3]
    assert found["annotators"] == ["a", "b"]
