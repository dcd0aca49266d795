from dataclasses import replace

import numpy as np
import pytest

from mitocount.detection.cascade import Cascade
from mitocount.models.config import Correction, Judging
from mitocount.models.peaks import sigmoid

GREYS = (60, 100, 140)


def screen(pixels):
    """Finds the middle of each image."""
    maps = np.full((len(pixels), 3, 9, 9), -9.0, np.float32)
    maps[:, :, 4, 4] = 3, 0, 0
    return maps


def judge(patches):
    """Logits of -4, 0 and 4 for the three greys, an atypical logit of 1, and the grey as its feature."""
    grey = patches.mean((1, 2, 3))
    return np.column_stack([grey / 10 - 10, np.ones_like(grey), grey])[..., None, None]


@pytest.fixture
def cascade():
    judging = Judging(
        least_score=0.5, patch_px=32, views=2, doubtful=(0.2, 0.8), atypical=(2, -1), features=1
    )
    return Cascade(screen, 0, judge, judging)


def run(cascade):
    return np.vstack(cascade(np.stack([np.full((72, 72, 3), grey, np.uint8) for grey in GREYS])))


def test_the_judge_looks_again_only_in_doubt(cascade):
    seen = []
    peaks = run(replace(cascade, judge=lambda patches: seen.extend(patches[:, 0, 0, 0]) or judge(patches)))
    assert seen == [60, 100, 140, 100]
    assert peaks[:, 2] == pytest.approx(sigmoid(np.array([-4, 0, 4])))
    assert peaks[:, 3] == pytest.approx(sigmoid(np.ones(3)))


def test_a_correction_comes_last_and_before_the_cut(cascade):
    corrected = replace(cascade, correction=Correction(weights=(-0.01,), scale=0.5, bias=1))
    assert run(corrected)[:, 2] == pytest.approx(sigmoid(np.array([-1.6, 0, 1.6])))
    assert len(run(replace(corrected, least_score=0.4))) == 2


def test_a_lone_screen_is_corrected_too_and_tells_no_subtype():
    peaks = run(Cascade(screen, 0.98, correction=Correction(bias=2)))
    assert peaks[:, 2] == pytest.approx(sigmoid(np.full(3, 5)))
    assert np.isnan(peaks[:, 3]).all()
