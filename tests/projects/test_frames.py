"""QuPath crops a Leica slide to its bounds, and ASAP does not."""

import openslide
import pytest
import shapely
import tifffile

from mitocount.annotations.formats import read_annotations
from mitocount.annotations.model import Annotation, Contents
from mitocount.annotations.writing import draft_annotations
from mitocount.base.files import write_files
from mitocount.demo import draw_tissue
from mitocount_bridge.projects import create_project
from mitocount_bridge.projects.java import java

pytestmark = pytest.mark.qupath

LEICA = """<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="2000000" sizeY="1500000"><barcode>MA==</barcode><image><creationDate>2020</creationDate>
<device model="m" version="1"/><pixels><dimension sizeX="1200" sizeY="1200" r="0" ifd="0"/></pixels>
<view sizeX="600000" sizeY="600000" offsetX="500000" offsetY="100000"/><scanSettings><objectiveSettings>
<objective>20</objective></objectiveSettings><illuminationSettings><numericalAperture>0.4</numericalAperture>
<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings></image>
</collection></scn>"""


def test_an_asap_point_stays_on_its_pixel(qupath, tmp_path, cli):
    slide, dot, pixels = tmp_path / "a.scn", tmp_path / "a.xml", draw_tissue((0.6, 0.6))[0]
    pixels[400, 300] = (1, 2, 3)
    tiff = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "metadata": None}
    tifffile.imwrite(slide, pixels, tile=(256, 256), description=LEICA, **tiff)
    with openslide.OpenSlide(slide) as whole:
        assert whole.read_region((1300, 600), 0, (1, 1)).getpixel((0, 0)) == (1, 2, 3, 255)
    write_files(draft_annotations(dot, Contents([Annotation(shapely.Point(1300, 600))])).files)

    project = create_project(tmp_path / "p", [slide])
    cli("project", "import", project.file, dot)
    [point] = project.images[0].read().objects()
    shown = java("qupath.lib.images.servers.ImageServers").buildServer(str(slide))
    assert (
        shown.readRegion(1.0, int(point.geometry.x), int(point.geometry.y), 1, 1).getRGB(0, 0) & 0xFFFFFF
        == 0x010203
    )

    cli("convert", dot, tmp_path / "a.geojson", "--slide", slide)
    assert read_annotations(tmp_path / "a.geojson")[0].geometry == point.geometry
    cli("project", "export", project.file, "--format", "asap", "--out", tmp_path / "out")
    assert cli("merge", project.file, dot, "--out", tmp_path / "out/merged.xml", "--json").json["agreed"] == 1
    for name in ("a.xml", "merged.xml"):
        assert read_annotations(tmp_path / "out" / name)[0].geometry == shapely.Point(1300, 600)
