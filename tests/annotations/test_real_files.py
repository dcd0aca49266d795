from collections import Counter

import pytest
import shapely

from mitocount.annotations.formats import read_annotations, read_contents
from mitocount.annotations.votes import votes_of

OBJECTS = {
    "CMU-1_classification.xml": 5,
    "MIDOG++.json": 26_286,
    "TCGA-EJ-5518-01Z-00-DX1.xml": 4,
    "annotations-mixed_types.geojson": 7,
    "asap-dot.xml": 1,
    "asap-pointset.xml": 1,
    "asap1.xml": 5,
    "geojson_example.json": 2,
    "qupath-ellipse.json": 1,
    "qupath-multipoint.json": 1,
    "qupath-point.json": 1,
    "qupath05.geojson": 3,
    "qupath06-objects.geojson": 10,
    "qupath06-points.tsv": 4,
    "tupac-two-experts.sqlite": 7_238,
}


def test_every_file_reads(data):
    assert {path.name: len(read_annotations(path)) for path in (data / "annotations").iterdir()} == OBJECTS


def test_midog_boxes_are_corners(data):
    first = read_annotations(data / "annotations/MIDOG++.json")[0]
    assert (first.image, first.label, first.geometry.bounds) == (
        "001.tiff",
        "not mitotic figure",
        (4336, 346, 4386, 396),
    )
    assert votes_of(first) == {"Expert 1": "not mitotic figure", "Expert 2": "not mitotic figure"}


def test_sliderunner_keeps_classes_slides_and_votes(data):
    contents = read_contents(data / "annotations/tupac-two-experts.sqlite")
    assert len(contents.images) == 73
    assert Counter(each.label for each in contents.annotations) == {"Mitose": 1898, "Hard negative": 5340}
    assert sum(len(votes_of(each)) for each in contents.annotations) == 15_528


def test_aperio_areas_are_those_that_imagescope_states(data):
    regions = read_annotations(data / "annotations/TCGA-EJ-5518-01Z-00-DX1.xml")
    stated = [29046449.6, 641099844.1, 3853031.2, 8308723.7]
    assert [each.geometry.area for each in regions] == pytest.approx(stated, rel=1e-3)
    assert [each.label for each in regions] == ["CaP", "CaP", None, None]


def test_every_asap_shape_comes_back_from_geojson(data, cli, tmp_path):
    source = data / "annotations/asap1.xml"
    assert cli("convert", source, tmp_path / "a.geojson", "--json").json["notes"] == []
    assert cli("convert", tmp_path / "a.geojson", tmp_path / "a.xml", "--json").json["notes"] == []
    assert read_annotations(tmp_path / "a.xml") == read_annotations(source)
    for kind in ("Dot", "Rectangle", "Polygon", "Spline", "Measurement"):
        assert f'Type="{kind}"' in (tmp_path / "a.xml").read_text()


def test_qupaths_objects_lose_nothing_in_geojson_and_keep_their_hole_in_asap(data, cli, tmp_path):
    source = data / "annotations/qupath06-objects.geojson"
    assert cli("convert", source, tmp_path / "a.geojson", "--json").json["notes"] == []
    told = cli("convert", source, tmp_path / "a.xml").out
    assert all(loss in told for loss in ("measurement 'score': 3", "z or t plane: 1", "split areas"))
    assert shapely.equals(
        read_annotations(tmp_path / "a.xml")[0].geometry, read_annotations(source)[0].geometry
    )
