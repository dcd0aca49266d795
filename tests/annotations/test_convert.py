import json
import subprocess
import sys

import pytest
import shapely

from mitocount.annotations.convert import convert
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.geojson import format_geojson
from mitocount.annotations.model import Annotation

ENTITIES = '<!DOCTYPE a [<!ENTITY b "bbbb"><!ENTITY c "&b;&b;">]><ASAP_Annotations>&c;</ASAP_Annotations>'
DOT = '<ASAP_Annotations><Annotation Type="{}"><Coordinate X="{}" Y="1"/></Annotation></ASAP_Annotations>'


@pytest.fixture
def points(tmp_path):
    (tmp_path / "points.csv").write_text("x,y\n100,200\n300.5,400\n")
    return tmp_path / "points.csv"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "<ASAP_Annotations><Annotations>", "not valid XML"),
        ("a.xml", ENTITIES, "declares XML entities"),
        ("a.xml", "<html/>", "XML of an unknown kind"),
        ("a.xml", DOT.format("Dot", "nan"), "not finite"),
        ("a.xml", DOT.format("Blob", "1"), "'Blob' is unknown"),
        ("a.json", '{"type": "Feat', "not valid JSON"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", '{"a": 1}', "not GeoJSON"),
        ("a.json", '{"annotations": []}', "'images' is missing"),
        ("a.json", '{"annotations": [], "info": {"mitocount_format_version": 2}}', "too new"),
        ("a.sqlite", "not a database at all", "not a SlideRunner"),
        ("a.pdf", "<annotations/>", "no known format"),
        ("a.csv", "a,b\n1,2\n", "no header row"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_input_gets_one_line_and_leaves_the_output(cli, tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    (out := tmp_path / "out.geojson").write_text("before")
    ran = cli("convert", tmp_path / name, out)
    assert (ran.status, ran.err.count("\n"), out.read_text()) == (1, 1, "before")
    assert name in ran.err and cause in ran.err


def test_the_input_is_never_overwritten(cli, points):
    assert "also an input" in cli("convert", points, points).err


@pytest.mark.parametrize(("mpp", "side_px"), [(0.5, 32), (0.25, 64)])
def test_a_box_is_32_px_at_20x_and_gives_its_centroid_back(cli, points, tmp_path, mpp, side_px):
    cli("convert", points, tmp_path / "a.json", "--mpp", mpp)
    first = json.loads((tmp_path / "a.json").read_text())["annotations"][0]
    assert first["bbox"] == [100 - side_px / 2, 200 - side_px / 2, side_px, side_px]
    cli("convert", points, tmp_path / "a.xml", "--boxes", "--mpp", mpp)
    box = read_annotations(tmp_path / "a.xml")[0]
    assert (box.label, box.geometry.area) == ("Mitosis", side_px**2)
    cli("convert", tmp_path / "a.xml", tmp_path / "a.geojson", "--centroids")
    assert [each.geometry for each in read_annotations(tmp_path / "a.geojson")] == [
        each.geometry for each in read_annotations(points)
    ]


def test_boxes_need_a_pixel_size(cli, points, tmp_path):
    assert "--mpp" in cli("convert", points, tmp_path / "a.json").err


def test_outlines_never_become_points(cli, tmp_path):
    outlines = [Annotation(shapely.box(0, 0, 9, 9), label) for label in (None, "Tumor")]
    (tmp_path / "a.geojson").write_text(format_geojson(outlines))
    assert "none of the shapes" in cli("convert", tmp_path / "a.geojson", tmp_path / "a.csv").err
    (tmp_path / "a.geojson").write_text(format_geojson([*outlines, Annotation(shapely.Point(1, 1))]))
    told = cli("convert", tmp_path / "a.geojson", tmp_path / "a.csv").out
    assert "left out areas of class Tumor: 1 object" in told
    assert len(read_annotations(tmp_path / "a.csv")) == 1


def test_asap_is_in_the_uncropped_frame(points, tmp_path):
    convert(points, tmp_path / "a.xml", offset_px=(1000, 50))
    assert 'X="1100.0" Y="250.0"' in (tmp_path / "a.xml").read_text()
    assert read_annotations(tmp_path / "a.xml", offset_px=(1000, 50))[0].geometry == shapely.Point(100, 200)


def test_many_images_are_parted_and_stay_in_the_folder(cli, tmp_path):
    (source := tmp_path / "all.csv").write_text("file,x,y\n17.1.svs,1,2\n../b.svs,3,4\n../b.svs,5,6\n")
    assert "holds one image, not 2" in cli("convert", source, tmp_path / "a.xml").err
    cli("convert", source, tmp_path / "out/{image}.xml")
    assert {p.name: len(read_annotations(p)) for p in (tmp_path / "out").iterdir()} == {
        "17.1.xml": 1,
        "b.xml": 2,
    }
    assert cli("convert", source, tmp_path / "a.xml", "--image", "B", "--json").json["objects"] == 2


def test_commands_on_files_never_load_java(points, tmp_path):
    program = (
        "import sys; from mitocount_bridge.cli import main; a = sys.argv[1];"
        "assert not main(['convert', a, a + '.xml']);"
        "assert not main(['merge', a, a, '--mpp', '1', '--out', a + '.tsv']);"
        "assert not {'jpype', 'paquo', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, points], capture_output=True).returncode == 0


def test_the_remedy_for_a_wrong_pixel_size_works(cli, drawn, tmp_path):
    (points := tmp_path / "points.csv").write_text("x,y\n100,100\n")
    out = tmp_path / "boxes.geojson"
    command = ("convert", points, out, "--boxes", "--slide", drawn.slide, "--mpp", 0.25)
    assert "--override-mpp" in cli(*command).err
    assert cli(*command, "--override-mpp").status == 0
    (box,) = read_annotations(out)
    assert box.geometry.bounds == (68, 68, 132, 132)
