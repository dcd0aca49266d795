import shutil

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

import mitocount
from mitocount.detection.detector import Detector, load_detector
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount.models import runtime
from mitocount.models.devices import choose_device
from mitocount.models.folder import load_model
from mitocount.models.runtime import torch_network
from mitocount.slides.opening import open_slide
from mitocount.slides.pyramid import write_image


def mitoses_px(figures):
    return positions_px(each for each in figures if each.label == "mitosis")


def test_the_drawn_mitoses_are_found(drawn):
    found = mitoses_px(mitocount.detect(drawn.slide))
    assert len(match_points(found / 2, drawn.mitoses_px / 2)) == len(found) >= len(drawn.mitoses_px) - 1 > 0


def test_a_figure_on_a_seam_is_found_once(drawn, tmp_path):
    seam = load_model().config.tile_px
    x, y = mitoses_px(mitocount.detect(drawn.slide))[0].round().astype(int)
    pixels = np.full((seam + 100, 2 * seam + 100, 3), (206, 146, 192), np.uint8)
    places = [(seam + step, 60 + 60 * n) for n, step in enumerate(range(-9, 10, 2))] + [(2 * seam, seam)]
    for left, top in np.subtract(places, 24):
        pixels[top : top + 48, left : left + 48] = drawn.pixels[y - 24 : y + 24, x - 24 : x + 24]
    Image.fromarray(pixels).save(tmp_path / "a.bmp")
    found = positions_px(mitocount.detect(tmp_path / "a.bmp", mpp=0.5))
    assert len(found) == len(match_points(found / 2, np.array(places) / 2, 2)) == len(places)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_gives_the_figures_of_onnx_runtime(drawn, device, monkeypatch):
    if device == "cuda" and choose_device() != "cuda":
        pytest.skip("there is no CUDA GPU")
    usual = load_detector(device="cpu")
    # Without a GPU, torch on the CPU stands in behind the same thread and batches.
    monkeypatch.setattr(runtime, "torch_network", lambda model, stage, _: torch_network(model, stage, device))
    monkeypatch.setattr(runtime, "GPU_BATCHES", {"detector": 3, "judge": 8})
    other = Detector(usual.model, "cuda")
    with open_slide(drawn.slide) as slide:
        ours, theirs = (
            each.run(slide, [(0, 0), (1, 0), (1, 1), (2, 1)], lambda *_: None)[0] for each in (usual, other)
        )
    assert len(ours) > 0
    assert theirs[:, :2] == pytest.approx(ours[:, :2], abs=1)
    assert theirs[:, 2] == pytest.approx(ours[:, 2], abs=0.1)


def test_blurred_tissue_is_left_out_and_withholds_the_score(drawn, tmp_path):
    pixels = drawn.pixels.copy()
    pixels[:, 1056:] = cv2.GaussianBlur(pixels[:, 1056:], (0, 0), 4)
    write_image(tmp_path / "a.tif", pixels, 0.5)
    sharp, blurred = mitocount.count(drawn.slide), mitocount.count(tmp_path / "a.tif", tumor=drawn.tumor)
    assert sharp.region.blurred_mm2 == 0
    assert blurred.withheld == "blur"
    right = blurred.region.outline.polygon_px.intersection(shapely.box(1056, 0, 2000, 1500))
    assert blurred.region.blurred_mm2 == pytest.approx(right.area / 4e6, rel=0.15)


def test_the_name_in_a_result_finds_its_model():
    assert load_model(load_model().config.name) == load_model()


def test_changed_weights_are_refused(tmp_path):
    folder = shutil.copytree(load_model().folder, tmp_path / "model")
    (folder / "detector.safetensors").write_bytes(b"other")
    with pytest.raises(mitocount.MitocountError, match="does not match its hash"):
        Detector(load_model(folder), "cpu")
