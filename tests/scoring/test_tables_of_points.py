"""Which rows of another tool's table are mitoses."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

from mitocount.annotations.convert import convert
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.figures.figure import Figure, stable_id
from mitocount.scoring.points import points_of, read_figures

pytestmark = pytest.mark.filterwarnings("ignore:.*(points not counted|listed twice)")

PIXEL = PixelSize.given(0.25)
SLIDE = SimpleNamespace(name="b.svs", size_px=(2000, 2000), pixel_size=PIXEL, offset_px=(0, 0))
MEASURED = "Object type,Classification,ROI,Centroid X px,Centroid Y px,Num points,Area µm^2\n"


def taken(points, min_score=None, **options):
    xy, scores = points_of(points, PIXEL, min_score=min_score, **options)
    return [int(x) for (x, _), score in zip(xy, scores, strict=True) if score >= (min_score or 0)]


@pytest.fixture
def table(tmp_path):
    def write(heading, *rows):
        lines = [f"x,y,{heading}", *(f"{number},5,{row}" for number, row in enumerate(rows, 1))]
        (tmp_path / "t.csv").write_text("\n".join(lines))
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "columns",
    [
        ("type", "mitosis", "not mitosis", "Mitosis: Atypical"),
        ("Befund", "Mitose", "look-alike", "Mitose"),
        ("cell type", "mitosis", "lymphocyte", "mitosis"),
        ("name", "a", "Not mitosis", "b"),
        ("is_mitosis", "TRUE", "FALSE", "1.0"),
        ("verdict", "yes", "no", "yes"),
        ("label,verdict", "mitosis,", "mitosis,rejected", "candidate,confirmed"),
        ("label,Verdict", "mitosis,atypical", "mitosis,unsure", "mitosis,"),
        ("label,z,tile,note", "mitosis,0,1,nice", "candidate,0,2,", "mitosis,0,2,small"),
    ],
)
def test_whatever_column_says_that_a_row_is_no_mitosis_is_heard(table, columns):
    path = table(*columns)
    assert taken(path) == [1, 3]
    convert(path, path.with_suffix(".geojson"))
    assert taken(path.with_suffix(".geojson")) == [1, 3]


@pytest.mark.parametrize(
    ("columns", "column", "wanted"),
    [
        (("keep", "1", "0", "1"), "keep", [1, 3]),
        (("label,accepted", "mitosis,yes", "mitosis,no", "mitosis,yes"), "accepted", [1, 3]),
        (("label,second", "mitosis,mitosis", "mitosis,not mitosis", "rejected,mitosis"), "second", [1, 3]),
        (("first,second", "mitosis,mitosis", "mitosis,not mitosis"), "first", [1, 2]),
        (("label,verdict", "mitosis,ok", "mitosis,falsch"), "none", [1, 2]),
        (("category_id", "1", "2", "1"), "none", [1, 2, 3]),
        (("note", "nice", "not a mitosis", ""), "none", [1, 2, 3]),
        (("keep", "x", "", "x"), "keep", [1, 3]),
        (("is_mitosis", "1", "", "1"), "is_mitosis", [1, 3]),
        (("label,rejected", "mitosis,", "mitosis,yes", "mitosis,"), "rejected", [1, 3]),
        (("deleted", "0", "1", "0"), "deleted", [1, 3]),
        (("name", "mitosis", "lymphocyte", "mitosis"), "name", [1, 3]),
        (("label,review", "mitosis,ok", "mitosis,wrong"), "none", [1, 2]),
        (("label,note", "mitosis,", "mitosis,pyknotic; no mitosis"), "none", [1, 2]),
        (("comment", "", "", "", "apoptosis"), "none", [1, 2, 3, 4]),
        (("type", "lymphocyte", "lymphocyte"), "none", [1, 2]),
        (("Art", "a", "b", "a", "b"), "none", [1, 2, 3, 4]),
    ],
)
def test_a_column_that_may_say_so_stops_the_count_until_it_is_answered(table, columns, column, wanted):
    with pytest.raises(MitocountError, match="--class-column"):
        taken(table(*columns))
    assert taken(table(*columns), class_column=column) == wanted


def test_only_the_cells_among_qupaths_measurements_count(tmp_path):
    rows = (
        "Image,,,,,,\nAnnotation,,Polygon,1,1,,9e6\nAnnotation,,Line,2,1,,\nAnnotation,Mitosis,Points,3,1,1,\n"
        "Annotation,Mitosis,Ellipse,4,1,NaN,90\nDetection,,Polygon,5,1,,60\nTile,,Rectangle,6,1,,2500\n"
    )
    (path := tmp_path / "m.csv").write_text(MEASURED + rows, "cp1252")
    assert taken(path) == [3, 4, 5]
    for row, cause in (
        ("Points,1,1,16,", "centre of many points"),
        ("Polygon,1,1,,9e6", "too large for a cell"),
    ):
        path.write_text(f"{MEASURED}Annotation,Mitosis,{row}", "utf-16")
        with pytest.raises(MitocountError, match=cause):
            taken(path)


def test_a_threshold_reaches_the_candidates_and_overrules_no_verdict():
    said = [("mitosis", 0.9, None), ("candidate", 0.3, None), ("candidate", 0.05, "confirmed")]
    said += [("mitosis", 0.9, "rejected"), ("mitosis", 0.6, "unsure"), ("candidate", 0.05, None)]
    figures = [
        Figure(id=stable_id(x), x_px=x, y_px=1, label=label, score=score, verdict=verdict)
        for x, (label, score, verdict) in enumerate(said, 1)
    ]
    for points in (figures, tuple(figures), pd.DataFrame([each.model_dump() for each in figures])):
        assert [sorted(taken(points, least)) for least in (None, 0.1, 0.95)] == [[1, 3], [1, 2, 3], [3]]


def test_another_detectors_points_become_figures(table, tmp_path):
    path = table("file,conf,atypical", "a.svs,0.9,", "b.svs,0.2,0.7", "b.svs,0.8,")
    figures = read_figures(path, SLIDE, min_score=0.5)
    assert [(e.x_px, e.score, e.label, e.atypical) for e in figures] == [
        (3, 0.8, "mitosis", None),
        (2, 0.2, "candidate", 0.7),
    ]
    names = {"mitotic figure": 0.9, "non-mitotic figure": 0.4}
    points = [{"point": [p / 3, 0.2, 0], "probability": p, "name": name} for name, p in names.items()]
    (path := tmp_path / "m.json").write_text(json.dumps({"type": "Multiple points", "points": points}))
    figures = read_figures(path, SLIDE)
    assert [(round(e.x_px), e.y_px, e.label) for e in figures] == [
        (1200, 800, "mitosis"),
        (533, 800, "candidate"),
    ]


def test_figures_that_do_not_fit_the_slide_are_refused(table, tmp_path):
    with pytest.raises(MitocountError, match="87 is not from 0 to 1"):
        read_figures(table("score", "87"), SLIDE)
    (path := tmp_path / "far.csv").write_text("x,y\n1,1\n4000,9\n")
    with pytest.raises(MitocountError, match="1 of its points lie off the slide"):
        read_figures(path, SLIDE)


def test_the_points_of_several_slides_or_in_other_units_are_not_taken_as_they_stand(table, tmp_path):
    with pytest.raises(MitocountError, match="2 images"):
        taken(table("label,slide_name", "mitosis,a.svs", "mitosis,b.svs"))
    (path := tmp_path / "u.csv").write_text("x,y\n0.25,0.5\n0.5,0.5\n")
    with pytest.raises(MitocountError, match="between 0 and 1"):
        taken(path)
    path.write_text("x (mm),y (mm)\n0.25,0.5\n0.5,0.5\n")
    assert taken(path) == [1000, 2000]
    assert taken(table("label", "PHH3+", "PHH3-"), classes=["phh3+"]) == [1]


def test_cells_that_a_tool_may_have_listed_twice_are_named(table):
    with pytest.warns(UserWarning, match="2 points lie within 2 µm"):
        read_figures(table("score", "0.9", "0.8"), SLIDE)
