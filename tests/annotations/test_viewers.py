"""Files of NDP.view, HALO, HistomicsUI and others, in the frame that QuPath shows."""

import gzip
import json
import math
import shutil
import zipfile
from contextlib import nullcontext
from types import SimpleNamespace

import openslide
import pytest
import shapely

from mitocount.annotations.beside import outline_beside
from mitocount.annotations.formats import read_annotations
from mitocount.annotations.roles import UnknownClassError
from mitocount.annotations.tumor import load_outline
from mitocount.base.errors import MitocountError
from mitocount.slides.opening import open_slide

RING = [(700, 600), (1500, 600), (1500, 900), (700, 900), (700, 600)]


def halo(path, **layers):
    def region(ring):
        vertices = "".join(f'<V X="{x}" Y="{y}"/>' for x, y in ring)
        return f'<Regions><Region Type="Polygon"><Vertices>{vertices}</Vertices></Region></Regions>'

    body = "".join(
        f'<Annotation Name="{n.replace("_", " ")}">{region(r)}</Annotation>' for n, r in layers.items()
    )
    path.write_text(f"<Annotations>{body}</Annotations>")
    return path


def test_halo_starts_at_the_tile_before_the_bounds_and_keeps_open_lines(tmp_path):
    area, line = read_annotations(halo(tmp_path / "a.annotations", A=RING, B=RING[:-1]), None, (656, 488))
    assert area.geometry.bounds == (556, 368, 1356, 668)
    assert line.geometry.geom_type == "LineString"


def test_layers_that_nobody_named_are_not_joined(tmp_path):
    assert load_outline(halo(tmp_path / "a.annotations", Layer_1=RING)).polygon_px.area == 240_000
    with pytest.raises(UnknownClassError, match="Layer 2"):
        load_outline(halo(tmp_path / "a.annotations", Layer_1=RING, Layer_2=RING))


def test_ndp_view_counts_nanometres_from_the_centre_of_the_glass(tmp_path, monkeypatch):
    points = "".join(f"<point><x>{x}000</x><y>{y}000</y></point>" for x, y in RING)
    drawn = {
        "freehand": f"<closed>1</closed><pointlist>{points}</pointlist>",
        "circle": "<x>0</x><y>0</y><radius>50000</radius>",
        "pin": "<x>100000</x><y>-200000</y>",
        "linearmeasure": "<x1>0</x1><y1>0</y1><x2>500</x2><y2>0</y2>",
    }
    views = [f'<title>{k}</title><annotation type="{k}">{xml}</annotation>' for k, xml in drawn.items()]
    text = "".join(f"<ndpviewstate>{view}</ndpviewstate>" for view in [*views, "<title>bookmark</title>"])
    (path := tmp_path / "a.ndpi.ndpa").write_text(f"<annotations>{text}</annotations>")
    with pytest.raises(MitocountError, match=r"a\.ndpi is missing"):
        read_annotations(path)
    properties = {"hamamatsu.XOffsetFromSlideCentre": "100000", "hamamatsu.YOffsetFromSlideCentre": "-200000"}
    properties |= {"openslide.mpp-x": "0.5", "openslide.mpp-y": "0.5"}
    slide = SimpleNamespace(properties=properties, dimensions=(4000, 6000))
    monkeypatch.setattr(openslide, "OpenSlide", lambda _: nullcontext(slide))
    assert {each.label: each.geometry.bounds for each in read_annotations(path)} == {
        "freehand": (3200, 4600, 4800, 5200),
        "circle": (1700, 3300, 1900, 3500),
        "pin": (2000, 3000, 2000, 3000),
        "linearmeasure": (1800, 3400, 1801, 3400),
    }


@pytest.mark.parametrize("slide", ["a.ndpi", "m2.mrxs"])
def test_the_outlines_of_scanners_viewers_lie_where_they_were_drawn(data, slide):
    if not (path := data.parent / "faults/scanners" / slide).exists():
        pytest.skip("the scanners' files are not here")
    with open_slide(path) as opened:
        drawn = load_outline(outline_beside(path), slide=opened)
    intended = load_outline(path.with_name(f"{path.stem}-intended.geojson"))
    assert drawn.polygon_px.hausdorff_distance(intended.polygon_px) < 0.01


def test_histomics_ui(tmp_path):
    hole = [[800, 700, 0], [900, 700, 0], [900, 800, 0]]
    elements = [
        {"type": "rectangle", "center": [50, 50, 0], "width": 40, "height": 20, "rotation": math.pi / 2},
        {"type": "polyline", "closed": True, "points": RING, "holes": [hole], "group": "Tumor"},
        {"type": "point", "center": [3, 4, 0], "label": {"value": "Mitosis"}, "group": "default"},
    ]
    layer = {"name": "Necrosis", "elements": elements}
    for document in (layer, [{"_id": "1", "annotation": layer}]):
        (path := tmp_path / "a.json").write_text(json.dumps(document))
        box, ring, point = read_annotations(path)
        assert (box.geometry.bounds, box.name) == (pytest.approx((40, 30, 60, 70)), "Necrosis")
        assert (ring.geometry.area, ring.label, point.label) == (235_000, "Tumor", "Mitosis")


def test_compressed_geojson(tmp_path):
    text = shapely.to_geojson(shapely.Polygon(RING))
    (tmp_path / "a.geojson.gz").write_bytes(packed := gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.geojson", text)
    assert {load_outline(path).polygon_px.area for path in tmp_path.iterdir()} == {240_000}
    (tmp_path / "a.geojson.gz").write_bytes(packed[:-12])
    with pytest.raises(MitocountError, match="damaged"):
        load_outline(tmp_path / "a.geojson.gz")


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.json", '{"annotation": {"id": 1, "location": "POINT (1 2)"}}', "Cytomine"),
        ("a.json", '[{"type": "Polyline", "content": []}]', "Sectra"),
        ("a.roi", "Iout", "ImageJ"),
        ("a.dcm", "", "DICOM"),
        ("a.xml", "<session/>", "Sedeen"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    with pytest.raises(MitocountError, match=kind):
        load_outline(tmp_path / name)


def test_a_file_that_nearly_bears_a_slides_name_is_not_passed_over(tmp_path):
    for name in (
        "a.svs",
        "a_2.svs",
        "a_2.geojson",
        "b.svs",
        "b (1).geojson",
        "c.svs",
        "c.xml",
        "c_necrosis.xml",
    ):
        (tmp_path / name).touch()
    assert outline_beside(tmp_path / "a.svs") is None
    for slide in ("b.svs", "c.svs"):
        with pytest.raises(MitocountError, match="may be its outline, or part of it"):
            outline_beside(tmp_path / slide)


def test_a_lone_slide_does_not_pass_over_an_outline_of_another_name(tmp_path):
    for name in ("slide.svs", "tumor.geojson"):
        (tmp_path / name).touch()
    with pytest.raises(MitocountError, match=r"Put the whole outline in slide\.geojson"):
        outline_beside(tmp_path / "slide.svs")
    assert outline_beside(tmp_path / "slide.svs", all_tumor=True) is None


def test_a_dicom_slide_has_the_outline_of_its_folder(data, tmp_path):
    if not (series := data.parent / "faults/scanners/dicom").exists():
        pytest.skip("the scanners' files are not here")
    folder = shutil.copytree(series, tmp_path / "A1")
    (tmp_path / "A1.geojson").touch()
    assert outline_beside(min(folder.glob("*.dcm"))) == outline_beside(folder) == tmp_path / "A1.geojson"
