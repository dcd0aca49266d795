import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from mitocount import MitocountError
from mitocount.base.frames import qupath_bounds
from mitocount.slides.levels import on_white
from mitocount.slides.opening import open_slide
from mitocount.slides.pyramid import write_image
from mitocount.slides.tissue import find_tissue

PINK = (220, 150, 200)


def tissue_of(path, mpp=None):
    with open_slide(path, mpp) as slide:
        tissue = find_tissue(slide.name, slide.overview, slide.size_px, slide.pixel_size)
        return slide.pixel_size.to_um(tissue)


@pytest.mark.parametrize("mpp", [0.12, 0.229, 0.25, 0.27, 0.35, 0.5, 0.58])
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_spot_is_read_where_it_is(tmp_path, mpp, name):
    pixels = np.full((900, 1100, 3), 255, np.uint8)
    pixels[480:560, 480:560] = 60
    write_image(tmp_path / name, pixels, mpp) if name == "a.tif" else Image.fromarray(pixels).save(
        tmp_path / name
    )
    with open_slide(tmp_path / name, None if name == "a.tif" else mpp) as slide:
        dark = slide.read((-20.3, 10.7), (700, 700), 0.5)[..., 1] < 158
    centre_um = (np.argwhere(dark).mean(0)[::-1] + 0.5) * 0.5 + (-20.3, 10.7)
    assert centre_um == pytest.approx([520 * mpp] * 2, abs=0.3)


def test_our_decoding_of_a_real_svs_agrees_with_openslide(data):
    with open_slide(data / "slides/CMU-1-Small-Region.svs") as slide:
        ours, theirs = (each.read(1000, 900, 500, 400)[0] for each in (slide.level_for(0.5), slide.levels[0]))
        assert slide.level_for(0.5) is not slide.levels[0]
    assert np.abs(ours.astype(int) - theirs).mean() < 0.5


def test_tissue_has_its_true_area_without_holes_or_ink(tmp_path):
    pixels = np.full((2000, 3000, 3), (238, 240, 236), np.uint8)
    cv2.circle(pixels, (1000, 1000), 800, PINK, -1)
    cv2.circle(pixels, (1000, 1000), 300, (238, 240, 236), -1)
    cv2.line(pixels, (2200, 100), (2400, 1900), (20, 90, 50), 150)
    write_image(tmp_path / "a.tif", pixels, 0.5)
    tissue = tissue_of(tmp_path / "a.tif")
    assert tissue.area == pytest.approx(np.pi * (400**2 - 150**2), rel=0.06)
    assert tissue.centroid.distance(shapely.Point(500, 500)) < 3


def test_the_area_of_real_tissue(data):
    assert tissue_of(data / "slides/midog-094.tif").area == pytest.approx(1.25e6, rel=0.05)


def test_unscanned_pixels_are_white():
    assert (on_white(np.zeros((2, 2, 4), np.uint8))[0] == 255).all()


def test_the_frame_is_cropped_to_the_bounds_as_in_qupath():
    bounds = {"openslide.vendor": "mirax"} | {
        f"openslide.bounds-{k}": v for k, v in (("x", "5"), ("y", "7"), ("width", "20"), ("height", "30"))
    }
    assert qupath_bounds(bounds, (100, 100)) == (5, 7, 20, 30)
    assert qupath_bounds({}, (100, 100)) == (0, 0, 100, 100)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("TCGA-CR-7395-01A-01-TS1.svs", "no pixel size.*--mpp"),
        ("boxes.tiff", "352.8 µm is too coarse.*--mpp"),
        ("cells.ome.tif", "fluorescence"),
    ],
)
def test_real_files_that_cannot_be_counted(data, name, cause):
    with pytest.raises(MitocountError, match=cause):
        tissue_of(data / "slides" / name)


@pytest.mark.parametrize("damage", ["scrambled", "zeroed", "missing"])
def test_a_bad_tile_in_the_tissue_is_an_error(tmp_path, drawn, damage):
    path, tile = tmp_path / "a.tif", 2 * 8 + 3
    path.write_bytes(drawn.slide.read_bytes())
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        page = tiff.pages[0]
        if damage == "missing":
            page.tags["TileByteCounts"].overwrite(
                [n * (i != tile) for i, n in enumerate(page.databytecounts)]
            )
        else:
            tiff.filehandle.seek(page.dataoffsets[tile] + (2000 if damage == "scrambled" else 0))
            tiff.filehandle.write(
                b"\xff\xd3\xff\xc1" * 200 if damage == "scrambled" else bytes(page.databytecounts[tile])
            )
    with open_slide(path) as slide, pytest.raises(MitocountError, match=r"tile near .* is unreadable"):
        slide.read((350, 230), (400, 400), 0.5)
