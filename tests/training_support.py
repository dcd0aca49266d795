"""Small drawn datasets, on which a tiny network learns in seconds."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from mitocount.detection.cascade import Cascade
from mitocount.models.folder import Model, load_model
from mitocount.tables.table import format_table

TINY = ("--backbone", "test_efficientnet", "--random-start", "--workers", 0)


def draw(size_px, mitoses_px, seed=0):
    """Pink noise at 0.5 µm/px, with a dark disc for each mitosis."""
    rng = np.random.default_rng(seed)
    pixels = rng.normal((215, 150, 195), 12, (size_px[1], size_px[0], 3)).clip(0, 255).astype(np.uint8)
    for x, y in np.rint(mitoses_px).astype(int).tolist():
        cv2.circle(pixels, (x, y), 7, (60, 25, 95), -1)
    return pixels


def write_dataset(folder, images=24, hidden=()):
    """Six cases: three folds, one more to train on and two to test. `hidden` images lose their labels."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    rows, points = [], []
    for index in range(images):
        xy = np.array([(24, 24), (72, 24), (24, 72), (72, 72)])[rng.permutation(4)[:3]] + rng.integers(
            -8, 8, (3, 2)
        )
        file, case = f"{index}.png", index % 6
        Image.fromarray(draw((96, 96), xy, index)).save(folder / file)
        split, fold = ("test", "") if case > 3 else ("train", case or "")
        rows.append((file, f"P{case}", 0.5, 96, 96, split, "complete", "AB"[case % 2], fold))
        points += [(file, x, y, "mitosis") for x, y in xy.tolist() if index not in hidden]
    header = ("file", "case", "mpp", "width", "height", "split", "labels", "scanner", "fold")
    (folder / "images.csv").write_text(format_table(header, rows))
    (folder / "points.csv").write_text(format_table(("file", "x", "y", "label"), points))
    return folder


def succeeds(ran):
    assert ran.status == 0, ran.err
    return ran.json


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "set")


def dark_discs(pixels):
    """A network that finds what `draw` draws."""
    darkness = cv2.resize(
        np.float32(np.moveaxis(pixels[..., 1] < 70, 0, -1)),
        None,
        fx=1 / 8,
        fy=1 / 8,
        interpolation=cv2.INTER_AREA,
    ).reshape(pixels.shape[1] // 8, pixels.shape[2] // 8, -1)
    maps = np.zeros((len(pixels), 3, *darkness.shape[:2]), np.float32)
    maps[:, 0] = 20 * np.moveaxis(darkness, -1, 0) - 6
    return maps


@pytest.fixture
def disc_model(monkeypatch):
    """Every model detects with `dark_discs`, at thresholds to match."""
    model = load_model()
    model = Model(model.folder, model.config.but(mitosis_threshold=0.9, candidate_threshold=0.5))
    detector = SimpleNamespace(cascade=Cascade(dark_discs, 0.5))
    monkeypatch.setattr("mitocount.evaluation.datasets.load_detector", lambda *_: detector)
    return model
