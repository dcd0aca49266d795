import tempfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mitocount.annotations.formats import read_contents
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.writing import draft_annotations
from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize

few = settings(max_examples=25)
numbers = st.integers(-(10**5), 2 * 10**8).map(lambda n: n / 1000)
vertices = st.tuples(numbers, numbers)
points = vertices.map(shapely.Point)
point_sets = st.lists(vertices, min_size=2, max_size=4).map(shapely.MultiPoint)
lines = st.lists(vertices, min_size=2, max_size=4).map(shapely.LineString)
texts = st.text("aZ09 ,;'\"<>&=+-@é漢🔬", min_size=1, max_size=8).map(str.strip).filter(bool)
texts = texts.filter(lambda text: not text.startswith("'"))
labels = st.sampled_from(["Mitosis", "Tumor", "Mitosis: Atypical", "Ignore*"]) | texts


@st.composite
def areas(draw):
    """A star with up to three holes."""
    x, y = draw(vertices)
    radii = np.array(draw(st.lists(st.integers(200, 400), min_size=5, max_size=9)))
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    holes = [
        shapely.box(x + dx, y, x + dx + 20, y + 20).exterior
        for dx in draw(st.sets(st.sampled_from([-60, -20, 20])))
    ]
    return shapely.Polygon(np.c_[x + radii * np.cos(angles), y + radii * np.sin(angles)].round(2), holes)


def annotations(geometries, **fields):
    return st.lists(st.builds(Annotation, geometries, labels, st.none() | texts, **fields), max_size=4)


details = {
    "id": st.uuids().map(str),
    "image": st.sampled_from(["a.svs", "b 2.tif"]),
    "measurements": st.dictionaries(st.just("score"), st.floats(0, 1)),
    "metadata": st.dictionaries(st.sampled_from(["note", "vote: A"]), texts),
}


def round_trip(name, written):
    with tempfile.TemporaryDirectory() as folder:
        draft = draft_annotations(Path(folder, name), Contents(written), PixelSize.given(0.25))
        write_files(draft.files)
        return read_contents(Path(folder, name)).annotations, draft.notes


def same_place(a, b):
    if a.area:
        return a.symmetric_difference(b).area < 1e-3 and len(a.interiors) == len(b.interiors)
    return a == b


def check(name, written, fields):
    read, notes = round_trip(name, written)
    assert len(read) == len(written)
    for before, after in zip(written, read, strict=True):
        assert same_place(before.geometry, after.geometry)
        assert [getattr(after, key) for key in fields] == [getattr(before, key) for key in fields]
    assert [note for note in notes if "QuPath would show" not in note] == []


@few
@given(
    annotations(
        points | point_sets | lines | areas(), kind=st.sampled_from(["annotation", "detection"]), **details
    )
)
def test_geojson(written):
    check("a.geojson", written, ["label", "name", "kind", *details])


@few
@given(annotations(points | point_sets | lines | areas()))
def test_asap(written):
    check("a.xml", written, ["label", "name"])


@pytest.mark.parametrize("name", ["a.json", "a.midog.json"])
@few
@given(annotations(points | areas() | vertices.map(lambda xy: shapely.box(*xy, *np.add(xy, 50))), **details))
def test_coco(name, written):
    check(name, written, ["label", "name", *details])


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@few
@given(annotations(points, **details))
@example([Annotation(shapely.Point(1.234, 5.678), "=1+1", "a,b")])
def test_point_tables(name, written):
    check(name, written, ["label", "name", *details])


@pytest.mark.parametrize("name", ["a.geojson", "a.xml", "a.json", "a.csv"])
@few
@given(label=st.text(min_size=1, max_size=5), title=st.text(min_size=1, max_size=5))
@example(label="None", title="a\rb")
def test_any_text_is_kept_or_its_loss_is_named(name, label, title):
    [read], notes = round_trip(name, [Annotation(shapely.Point(1, 2), label, title)])
    assert (read.label == label) != any("lost the class:" in note for note in notes)
    assert (read.name == title) != any("lost the name:" in note for note in notes)
