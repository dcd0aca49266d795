"""The menu counts the pixels that QuPath shows, whichever way they reach the server."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile

import mitocount
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points

pytestmark = pytest.mark.qupath


@pytest.fixture(scope="module")
def said(groovy, server, drawn):
    slides, sized = server.home / "slides", {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    shutil.copy(drawn.slide, slides / "drawn.tif")
    shutil.copy(drawn.slide, server.home / "elsewhere.tif")
    with tifffile.TiffWriter(slides / "series.ome.tif") as tiff:
        for pixels in (drawn.pixels, drawn.pixels[::-1, ::-1]):
            tiff.write(pixels, tile=(256, 256), metadata=sized)
    planes = np.moveaxis(drawn.pixels, 2, 0)
    tifffile.imwrite(
        server.home / "planar.ome.tif", planes, photometric="minisblack", metadata={**sized, "axes": "CYX"}
    )
    stack = np.stack([drawn.pixels[:256, :256]] * 2)
    tifffile.imwrite(slides / "stack.ome.tif", stack, metadata={**sized, "axes": "ZYXS"})
    if data := os.environ.get("MITOCOUNT_DATA"):
        shutil.copy(Path(data) / "slides/midog-094.tif", slides / "real.tif")
    return groovy("pixels")


def figures(said, key):
    return mitocount.Result.model_validate(said[key]["result"]).figures


def calls_px(some):
    return positions_px(each for each in some if each.label == "mitosis")


@pytest.mark.parametrize("reader", ["bio-formats", "openslide"])
def test_a_plain_file_goes_by_path_and_counts_as_on_the_command_line(said, drawn, reader):
    assert said[reader]["sources"] == ["path"]
    assert figures(said, reader) == mitocount.count(drawn.slide).figures


@pytest.mark.parametrize(
    ("key", "to_file"),
    [
        ("tiles", lambda xy: xy),
        ("three-planes", lambda xy: xy),
        ("series-0", lambda xy: xy),
        ("series-1", lambda xy: (2000, 1500) - xy),
        ("turned", lambda xy: (2000, 1500) - xy),
        ("cropped", lambda xy: xy + np.array([301, 203])),
    ],
)
def test_figures_land_on_their_cells_by_tiles(said, key, to_file):
    expected, found = calls_px(figures(said, "openslide")), to_file(calls_px(figures(said, key)))
    assert said[key]["sources"][-1] == "tiles"
    assert len(match_points(found / 2, expected / 2, 2)) == len(found) == len(expected) > 0


def test_the_path_is_not_offered_for_other_pixels_than_the_files(said):
    assert said["offered"] == [True, False]
    assert [
        key for key in ("series-1", "turned", "cropped", "remote") if "path" in said[key]["sources"]
    ] == []


def test_a_remote_server_gets_the_same_pixels_in_fewer_bytes(said):
    assert figures(said, "remote") == figures(said, "tiles")
    assert 0 < said["remote"]["bytes"] < 0.5 * said["tiles"]["bytes"]


def test_real_tissue_gives_nearly_the_same_calls_by_tiles(said, data):
    by_path, by_tiles = (calls_px(figures(said, key)) for key in ("real-path", "real-tiles"))
    # QuPath decodes JPEG at full size and we at half, which moves confidences a little.
    assert len(match_points(by_path, by_tiles, 10)) >= 0.92 * max(len(by_path), len(by_tiles))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("token", "Mitocount > Settings"),
        ("down", "mitocount serve"),
        ("version", "another version"),
        ("image", "Open an H&E slide"),
        ("stain", "not an H&E image"),
        ("planes", "several planes"),
        ("size", "Pixel width"),
    ],
)
def test_each_fault_says_what_to_do(said, fault, words):
    assert words in said["faults"][fault]["line"]


def test_the_pixel_size_of_the_image_tab_holds(said):
    assert said["set-size"] == 0.45


def test_installing_keeps_the_users_start_up_script_and_can_be_undone(said):
    assert said["installed"].endswith("mitocount-startup.groovy")
    assert said["uninstalled"] == "mine.groovy"
