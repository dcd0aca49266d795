import base64
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely

from mitocount import MitocountError, demo
from mitocount.detection.detector import load_detector
from mitocount.detection.scanning import extend_scan, start_scan
from mitocount.figures.scan import Scan
from mitocount.slides.identity import sketch_of
from mitocount.slides.opening import open_slide


def scan_of(slide, mpp=0.5):
    with open_slide(slide, mpp, mpp_rule="override") as source:
        scan = start_scan(source, load_detector().model)
        return extend_scan(scan, source, load_detector(), scan.tissue_px)


def is_of(scan, slide, mpp=0.5):
    with open_slide(slide, mpp, mpp_rule="override") as source:
        return scan.is_of(source)


def as_of_0_2_0(scan):
    return scan.but(slide=scan.slide.but(sketch={}), checks_version=0)


@pytest.fixture(scope="module", params=["now", "0.2.0"])
def scan(request, drawn):
    scan = Scan.model_validate_json(scan_of(drawn.slide).model_dump_json())
    return scan if request.param == "now" else as_of_0_2_0(scan)


@pytest.fixture(scope="module")
def next_section(drawn):
    """The same shapes, with other cells."""
    shapes, blob = np.random.default_rng(1), demo._blob
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "_blob", lambda size, radius, _: blob(size, radius, shapes))
        return demo.draw_tissue((1, 0.75), seed=2)[0]


@pytest.mark.parametrize("mpp", [0.5, 0.25, 0.4])
def test_a_copy_is_the_same_slide_at_any_pixel_size(scan, drawn, mpp):
    assert is_of(scan, drawn.slide, mpp)
    assert is_of(scan, drawn.pixels, mpp)


def test_a_clients_overview_is_enough(scan, drawn):
    def read(*_):
        raise MitocountError("the job", "it has no tiles yet", "Send them")

    padded = np.pad(drawn.pixels, [(0, 4), (0, 0), (0, 0)], constant_values=255)
    overview = cv2.resize(cv2.resize(padded, (250, 188), interpolation=cv2.INTER_AREA), (125, 94))
    assert scan.is_of(
        SimpleNamespace(
            name="a", size_px=(2000, 1500), pixel_size=scan.pixel_size, overview=overview, read=read
        )
    )


def test_the_next_section_is_another_slide(scan, drawn, next_section):
    other = scan_of(next_section)
    assert other.tissue_px.symmetric_difference(scan.tissue_px).area < 0.03 * scan.tissue_px.area
    assert not is_of(scan, next_section)
    assert not scan.is_same_slide(other) and not other.is_same_slide(scan)
    assert scan.is_same_slide(scan_of(drawn.pixels))


def test_a_turned_or_cropped_slide_is_another(scan, drawn):
    assert not is_of(scan, drawn.pixels[::-1, ::-1])
    assert not is_of(scan, drawn.pixels[:-1])


def test_a_slide_of_which_a_part_was_replaced_is_another(drawn, next_section):
    assert not is_of(scan_of(drawn.pixels), np.hstack([drawn.pixels[:, :1300], next_section[:, 1300:]]))


def test_detections_hold_only_for_the_same_pixels_and_checks(drawn):
    known, model = scan_of(drawn.slide), load_detector().model
    with open_slide(drawn.slide, name="copy.tif") as same, open_slide(drawn.slide, 0.49) as other:
        assert start_scan(same, model, known).figures == known.figures
        assert start_scan(same, model, as_of_0_2_0(known)).scanned_px == shapely.MultiPolygon()
        assert start_scan(other, model, known).figures == ()


def test_stored_sketches_keep_their_meaning():
    """Another sketch of the same pixels would part every stored review from its slide."""
    y, x = np.mgrid[:512, :512]
    pixels = np.dstack([(x * x // 700 + y * y // 500 + x * y // 300) % 128 + 100 + n for n in (20, 0, 20)])
    with open_slide(pixels.astype(np.uint8), 0.5) as source:
        sums = np.frombuffer(base64.b64decode(sketch_of(source)["32"]), np.int8)
    assert sums[[445, 447, 164, 152, 102, 177, 121, 241]] == pytest.approx(
        [127, -99, -96, 93, 84, 83, -81, -78], abs=2
    )
