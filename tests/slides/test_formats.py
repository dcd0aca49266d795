import json
import logging
import subprocess
import sys
from functools import partial

import numpy as np
import openslide
import pydicom
import pytest
import tifffile
from PIL import Image

import mitocount
import slide_support as write
from mitocount import MitocountError
from mitocount.figures.figure import positions_px, scores_of
from mitocount.figures.scan import SlideInfo
from mitocount.slides.decoding import _without_finest, decode_jpeg_2000
from mitocount.slides.files import files_of, find_slides, is_slide
from mitocount.slides.formats.scanners import OpenSlideLevel
from mitocount.slides.opening import UnsupportedSlideError, open_slide


def seen(slide, mpp=None):
    with open_slide(slide, mpp) as source:
        mitoses = [each for each in mitocount.detect(slide, mpp=mpp) if each.label == "mitosis"]
        return SlideInfo.of(source), source.read((2, 2), (500, 376), 0.5).astype(int), mitoses


@pytest.fixture(scope="module")
def expected(region):
    return seen(region.pixels, region.mpp)


@pytest.mark.parametrize("name", write.WRITERS)
def test_every_format_gives_the_same_figures(tmp_path, region, expected, name):
    """Within 1 µm and 0.15 of confidence, with colours within 4 of 255 on average."""
    write.WRITERS[name](tmp_path / name, region.pixels, region.mpp)
    assert is_slide(tmp_path / name)
    (found,) = find_slides(tmp_path)
    info, pixels, mitoses = seen(found)
    assert info.has_pixels_of(expected[0])
    assert np.abs(pixels - expected[1]).mean() < 4
    assert len(mitoses) == len(region.mitoses_px) > 0
    assert positions_px(mitoses) == pytest.approx(positions_px(expected[2]), abs=1 / region.mpp)
    assert scores_of(mitoses) == pytest.approx(scores_of(expected[2]), abs=0.15)


def test_pixels_in_memory_are_read_like_their_file(tmp_path, region, expected):
    write.tiff(tmp_path / "a.tif", region.pixels, region.mpp)
    image = Image.fromarray(region.pixels)
    with openslide.OpenSlide(tmp_path / "a.tif") as theirs:
        for slide in (image, image.convert("RGBA"), openslide.ImageSlide(image), theirs):
            with open_slide(slide, region.mpp) as source:
                assert (source.read((2, 2), (500, 376), 0.5) == expected[1]).all()
        assert theirs.dimensions == (1024, 768)


@pytest.mark.parametrize(
    ("slide", "cause"),
    [
        (np.ones((9, 9, 3)), "float64.*uint8"),
        (np.ones((3, 9, 9), np.uint8), r"\(3, 9, 9\)"),
        (Image.new("L", (9, 9)), "not 8-bit brightfield"),
        ([1, 2], "it is a list"),
    ],
)
def test_other_things_in_memory_are_refused(slide, cause):
    with pytest.raises(MitocountError, match=cause):
        seen(slide, 0.25)


@pytest.mark.parametrize("name", ["jpeg.svs", "jpeg-2000.svs", "a.ndpi", "dicom"])
def test_our_decoding_is_used_and_agrees_with_openslide(tmp_path, region, name):
    write.WRITERS[name](tmp_path / name, region.pixels, region.mpp)
    with open_slide(tmp_path / name) as slide:
        assert not isinstance(slide.level_for(0.5), OpenSlideLevel)
        ours, theirs = (each.read(200, 100, 700, 600)[0] for each in (slide.level_for(0.25), slide.levels[0]))
    assert np.abs(ours.astype(int) - theirs).mean() < 0.6


@pytest.mark.parametrize("shrink", [2, 4, 8])
def test_jpeg_2000_is_decoded_without_its_finest_detail(region, shrink):
    tile = region.pixels[:240, :256].copy()
    assert _without_finest(write.jpeg_2000(tile))
    small = decode_jpeg_2000(write.jpeg_2000(tile), shrink).astype(int)
    assert np.abs(small - write.reduced(tile, shrink)).mean() < 3


@pytest.mark.parametrize("writer", [write.svs, write.jpeg_tiff, partial(write.dicom, sparse=True)])
def test_an_empty_tile_in_a_reduced_level_is_redrawn(tmp_path, region, expected, writer):
    writer(tmp_path / "a.svs", region.pixels, region.mpp, levels=(1, 2), left_out=[(2, 1, 0)])
    info, pixels, _ = seen(tmp_path / "a.svs")
    assert info.has_pixels_of(expected[0])
    assert np.abs(pixels - expected[1]).mean() < 4


def test_missing_tiles_do_not_shift_the_frame(tmp_path, region, expected):
    pixels = np.pad(region.pixels, [(256, 0), (256, 0), (0, 0)], constant_values=255)
    margin = [(1, n, 0) for n in range(5)] + [(1, 0, n) for n in range(4)]
    write.jpeg_tiff(tmp_path / "a.tif", pixels, region.mpp, left_out=margin)
    info, _, mitoses = seen(tmp_path / "a.tif")
    assert info.size_px == (1280, 1024)
    assert positions_px(mitoses) == pytest.approx(positions_px(expected[2]) + 256, abs=6)


def test_the_dpi_of_a_jpeg_is_not_trusted(tmp_path, region):
    Image.fromarray(region.pixels).save(tmp_path / "a.jpg", dpi=(45_000, 45_000))
    with pytest.raises(MitocountError, match="states no pixel size"):
        seen(tmp_path / "a.jpg")


@pytest.mark.parametrize("second", [np.s_[::-1], np.s_[:384, :512], np.s_[:700, :300]])
@pytest.mark.parametrize("options", [{}, {"tile": (256, 256), "metadata": None}, {"ome": True}])
def test_a_second_scene_stops_the_count(tmp_path, region, second, options):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome="ome" in options) as file:
        for scene in (region.pixels, region.pixels[second]):
            file.write(scene, **{key: value for key, value in options.items() if key != "ome"})
    with pytest.raises(UnsupportedSlideError, match="it holds 2 "):
        seen(tmp_path / "a.tif", 0.25)


@pytest.mark.parametrize("second", ["Scene 2", "macro image"])
def test_a_word_in_the_name_of_the_case_does_not_make_a_scene_a_preview(tmp_path, region, second):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name, scene in (("Scene 1", region.pixels), (second, region.pixels[:300, :500])):
            file.write(scene, tile=(256, 256), metadata={"Name": f"12 macro-block.czi - {name}"})
    if second == "Scene 2":
        with pytest.raises(UnsupportedSlideError, match="it holds 2 "):
            seen(tmp_path / "a.ome.tif", 0.25)
    else:
        assert seen(tmp_path / "a.ome.tif", 0.25)[0].size_px == region.pixels.shape[1::-1]


def test_two_images_in_a_zarr_or_a_dicom_folder_stop_the_count(tmp_path, region):
    for inner in "01":
        write.ome_zarr(tmp_path / "a.zarr", region.pixels[:64, :64], 0.25, inner=inner)
        write.dicom(tmp_path / "dicom", region.pixels[:64, :64], 0.25)
    for name in ("a.zarr", "dicom"):
        with pytest.raises(MitocountError, match="it holds 2 "):
            seen(tmp_path / name)
    store, *slides = find_slides(tmp_path)
    assert (store.name, [len(files_of(each)) for each in slides]) == ("a.zarr", [2, 2])


def test_a_zarr_may_not_name_a_codec_that_runs_code(tmp_path, region):
    write.ome_zarr(tmp_path / "a.zarr", region.pixels[:64, :64], 0.25, version=2)
    array = tmp_path / "a.zarr/1/.zarray"
    array.write_text(json.dumps(json.loads(array.read_text()) | {"compressor": {"id": "pickle"}}))
    with pytest.raises(MitocountError, match="pickle"):
        seen(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.vsi", "Olympus VSI.*QuPath"), ("a.iSyntax", "iSyntax.*OME-TIFF"), ("a.mrxs", "folder.*preview")],
)
def test_a_preview_is_never_counted(tmp_path, region, name, cause):
    Image.fromarray(region.pixels).save(tmp_path / name, "JPEG" if name == "a.mrxs" else "TIFF")
    assert find_slides(tmp_path) == [tmp_path / name]
    with pytest.raises(UnsupportedSlideError, match=cause):
        seen(tmp_path / name, 0.25)


def test_a_compression_that_we_do_not_read_is_named(tmp_path, region):
    write.dicom(tmp_path, region.pixels[:64, :64], 0.25, syntax=pydicom.uid.JPEGLSLossless)
    with pytest.raises(UnsupportedSlideError, match=r"JPEG-LS.*OME-TIFF"):
        seen(tmp_path)


@pytest.mark.parametrize(
    "name", ["pyramid.tif", "big-endian.ome.tif", "jpeg.svs", "a.ndpi", "dicom", "a.png"]
)
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_that_was_cut_short_gets_one_line(tmp_path, region, name, share, caplog):
    write.WRITERS[name](tmp_path / name, region.pixels, region.mpp)
    path = max(
        filter(lambda each: each.is_file(), files_of(tmp_path / name)), key=lambda each: each.stat().st_size
    )
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(MitocountError, match=r"truncated|unreadable"):
        seen(path)
    assert not caplog.records


def test_a_tiff_of_no_size_gets_one_line(tmp_path, region):
    write.tiff(tmp_path / "a.tif", region.pixels[:64, :64], 0.25, levels=(1,))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(0)
    with pytest.raises(MitocountError, match="no size"):
        seen(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("stated", "given", "rule", "outcome"),
    [
        (0.458, 0.25, "agree", "states a pixel size of 0.458.*--override-mpp"),
        (0.458, 0.46, "agree", (0.46, None)),
        (0.458, 0.25, "fill", (0.458, None)),
        (0.458, 0.25, "override", (0.25, (0.458, 0.458))),
        (352.8, 0.25, "agree", (0.25, None)),
        (352.8, 0.25, "fill", (0.25, None)),
        (1.0, 0.25, "fill", "too coarse"),
    ],
)
def test_a_given_pixel_size_against_the_stated_one(tmp_path, region, stated, given, rule, outcome):
    write.tiff(tmp_path / "a.tif", region.pixels[:64, :64], stated)
    opening = open_slide(tmp_path / "a.tif", given, mpp_rule=rule)
    if isinstance(outcome, str):
        with pytest.raises(MitocountError, match=outcome), opening:
            pass
    else:
        with opening as slide:
            assert (slide.pixel_size.x_um, slide.pixel_size.stated_um) == (
                pytest.approx(outcome[0]),
                outcome[1] and pytest.approx(outcome[1]),
            )


def test_the_hosts_logging_and_warnings_are_left_alone(tmp_path, region):
    write.tiff(tmp_path / "a.tif", region.pixels[:64, :64], 0.25)
    with open_slide(tmp_path / "a.tif"):
        assert not logging.getLogger("tifffile").filters
    script = """
import logging, warnings, mitocount.api
loggers = [logging.root, *(logging.getLogger(name) for name in ("tifffile", "PIL", "timm"))]
assert not any(each.disabled or each.handlers for each in loggers)
assert [each.level for each in loggers] == [logging.WARNING, 0, 0, 0]
assert not [each for each in warnings.filters if "PIL" in str(each)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_shared_files_that_once_failed(data):
    """Each holds the same tissue, with five mitoses."""
    folder = data.parent / "faults"
    if not folder.is_dir():
        pytest.skip("the folder of faults does not lie beside the data")
    for path in find_slides(folder):
        if path.name in ("alone.mrxs", "left.bif"):
            with pytest.raises(UnsupportedSlideError):
                seen(path)
        else:
            times = 2 if path.suffix == ".scn" else 1
            result = mitocount.count(path)
            assert result.region.area_mm2 == pytest.approx(0.67 * times, rel=0.03), path
            assert sum(each.is_counted for each in result.figures) == 5 * times, path
