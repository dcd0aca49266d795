"""Stain, ink, folds and pixels that could not be read."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import shapely

import mitocount
from mitocount import MitocountError
from mitocount.detection.detector import load_detector
from mitocount.detection.inspecting import Inspector
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.slides.levels import ArrayLevel
from mitocount.slides.opening import open_slide
from mitocount.slides.slide import Slide
from mitocount.slides.stain import gain_for
from mitocount.slides.tissue import survey
from slide_support import ycbcr

GLASS = np.array([244, 243, 246])
INKS = {"blue": (60, 100, 220), "green": (110, 195, 180), "red": (230, 60, 70), "black": (60, 60, 60)}


def surveyed(pixels):
    with open_slide(pixels, 0.5) as slide:
        return survey(slide.name, slide.overview, slide.size_px, slide.pixel_size)


def scanned(slide, region_px=None):
    detector = load_detector()
    scan = start_scan(slide, detector.model)
    return extend_scan(scan, slide, detector, region_px or scan.tissue_px)


def scan_of(pixels, region_px=None):
    with open_slide(pixels, 0.5) as slide:
        return scanned(slide, region_px)


def calls(scan):
    return sum(each.label == "mitosis" for each in scan.figures)


def faded(pixels, share):
    table = GLASS * (np.arange(256)[:, None] / GLASS) ** share
    return cv2.LUT(pixels, table.round().clip(0, 255).astype(np.uint8)[None])


def inked(pixels, box, colour):
    pixels = pixels.copy()
    pixels[box] = pixels[box] * (np.array(colour) / 255)
    return pixels


def test_faded_stain_is_restored(drawn):
    fresh, pale = scan_of(drawn.pixels), scan_of(faded(drawn.pixels, 0.3))
    assert calls(pale) == calls(fresh) > 0
    assert pale.tissue_px.area == pytest.approx(fresh.tissue_px.area, rel=0.03)
    assert (fresh.doubts, pale.doubts) == ((), ())


def test_stain_too_weak_to_restore_withholds_the_score(drawn):
    result = mitocount.count(faded(drawn.pixels, 0.13), mpp=0.5, tumor=drawn.tumor)
    assert (result.doubts, result.score) == (("faded",), None)


def test_mild_blur_is_counted_and_doubted(drawn):
    scan = scan_of(cv2.GaussianBlur(drawn.pixels, (0, 0), 1.3))
    assert scan.doubts == ("soft",)
    assert scan.blurred_px.intersection(scan.tissue_px).area < 0.2 * scan.tissue_px.area


def test_swapped_red_and_blue_is_refused(drawn):
    with pytest.raises(MitocountError, match="red and blue look swapped"):
        scan_of(drawn.pixels[..., ::-1])


def test_ycbcr_that_was_read_as_rgb_is_refused(drawn):
    with pytest.raises(MitocountError, match="colours are false"):
        scan_of(ycbcr(drawn.pixels))


def test_pale_stroma_on_a_fresh_slide_is_left_as_it_is(drawn):
    with open_slide(drawn.pixels, 0.5) as slide:
        lattice = load_detector().lattice
        inspect = Inspector(slide, lattice, surveyed(drawn.pixels).tissue_px)
        stroma = np.full((*lattice.size, 3), (232, 172, 203), np.uint8)
        assert gain_for(stroma, inspect.glass) > 1
        for tile in np.ndindex(3, 2):
            assert inspect(tile, stroma)[0] is stroma


@pytest.mark.parametrize("colour", INKS.values(), ids=INKS)
def test_tissue_under_ink_is_left_out_and_ink_on_glass_is_glass(drawn, colour):
    pixels = np.pad(drawn.pixels, [(0, 800), (0, 0), (0, 0)], "edge")
    clean, seen = surveyed(pixels), surveyed(inked(pixels, np.s_[:, 700:1300], colour))
    covered = clean.tissue_px.intersection(shapely.box(700, 0, 1300, 1500))
    assert covered.difference(seen.ink_px).area < 0.1 * covered.area
    assert seen.ink_px.area < 1.3 * covered.area
    assert seen.tissue_px.area == pytest.approx(clean.tissue_px.area, rel=0.05)
    beside = surveyed(inked(pixels, np.s_[1650:2150], colour))
    assert (beside.tissue_px.area, beside.ink_px.area) == (pytest.approx(clean.tissue_px.area, rel=0.01), 0)


@pytest.mark.parametrize("colour", [(120, 60, 180), (150, 50, 170), (160, 110, 205)])
def test_violet_pen_on_glass_is_glass(drawn, colour):
    pixels = np.pad(drawn.pixels, [(0, 800), (0, 0), (0, 0)], "edge")
    seen, clean = surveyed(inked(pixels, np.s_[1650:2150], colour)), surveyed(pixels)
    assert (seen.tissue_px.area, seen.ink_px.area) == (pytest.approx(clean.tissue_px.area, rel=0.01), 0)


def test_much_ink_withholds_the_score(drawn):
    pixels = inked(drawn.pixels, np.s_[:, 1000:], INKS["blue"])
    result = mitocount.count(pixels, mpp=0.5, tumor=drawn.tumor)
    assert result.score is None
    assert result.region.left_out_mm2["ink"] == pytest.approx(0.18, rel=0.2)


def test_ink_does_not_hide_that_the_stain_has_faded(drawn):
    x = int(drawn.mitoses_px[:, 0].min()) - 150
    assert (
        calls(scan_of(inked(faded(drawn.pixels, 0.3), np.s_[:, x - 200 : x], INKS["black"])))
        >= len(drawn.mitoses_px) - 1
    )


def test_a_fold_is_left_out_and_a_cord_of_tumour_is_not(drawn):
    band, fold, cord = np.s_[300:1200, 900:1060], drawn.pixels.copy(), drawn.pixels.copy()
    fold[band] = fold[band] * (drawn.pixels[300:1200, 1100:1260] / GLASS)
    cord[band] = cord[band] * np.array([0.62, 0.6, 0.85])
    assert surveyed(fold).folds_px.intersection(shapely.box(900, 300, 1060, 1200)).area > 0.9 * 160 * 900
    assert not any([*surveyed(cord)[1:], *surveyed(drawn.pixels)[1:]])


@dataclass(frozen=True)
class WithOverview(Slide):
    overview: np.ndarray = None


@pytest.mark.parametrize("filling", [0, 255])
def test_pixels_that_a_reader_made_up_are_left_out(drawn, filling):
    pixels = drawn.pixels.copy()
    pixels[512:1024, 768:1280] = filling
    with open_slide(drawn.pixels, 0.5) as sound:
        scan = scanned(
            WithOverview("a", sound.size_px, sound.pixel_size, [ArrayLevel(pixels)], overview=sound.overview)
        )
    left_out = scan.left_out_px
    assert left_out["unread"].intersection(scan.tissue_px).area == pytest.approx(512**2, rel=0.15)
    assert shapely.union_all([*left_out.values()]).area == pytest.approx(
        sum(each.area for each in left_out.values())
    )


def test_only_the_region_must_be_h_and_e(drawn):
    pixels = np.pad(drawn.pixels[400:1100, 600:1300], [(0, 0), (0, 2400), (0, 0)], constant_values=244)
    pixels[:, 1000:2000], pixels[:, 2000:3000] = (170, 175, 215), (150, 105, 80)
    assert scan_of(pixels, shapely.box(0, 0, 700, 700)).scanned_px
    with pytest.raises(MitocountError, match="immunostain"):
        scan_of(pixels, shapely.box(1000, 0, 3000, 700))


def test_tissue_that_a_tenth_of_a_millimetre_separates_stays_apart(drawn):
    pixels = drawn.pixels.copy()
    pixels[:, 900:1104] = GLASS
    left, right = shapely.get_parts(surveyed(pixels).tissue_px)
    assert left.distance(right) * 0.5 == pytest.approx(102, abs=8)


def test_ordinary_tissue_is_not_held_back(data):
    """A sample of the larger images of each set: pale, dark, bloody and fatty."""
    folders = [data / "tissue" / name for name in ("osteosarcoma", "brecahad", "ccmct", "kather2016", "ocdc")]
    for folder in [*folders, data / "tissue-tcga/brca-m2c"]:
        areas = []
        for path in sorted(folder.iterdir())[::10]:
            seen = surveyed(
                np.pad(cv2.imread(path)[..., ::-1], [(0, 99), (0, 99), (0, 0)], constant_values=244)
            )
            areas.append([each.area for each in seen])
        tissue, ink, folds = np.sum(areas, 0)
        assert ink + folds < 0.01 * tissue, folder
