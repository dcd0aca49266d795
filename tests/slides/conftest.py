from types import SimpleNamespace

import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def region(drawn):
    """A part of the drawn slide around a mitosis, at 40×, and that mitosis."""
    corner = (drawn.mitoses_px[0] - (280, 200)).astype(int)
    part = drawn.pixels[corner[1] :, corner[0] :][:384, :512]
    mitoses = (drawn.mitoses_px - corner) * 2
    return SimpleNamespace(
        pixels=cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
        mpp=0.25,
        mitoses_px=mitoses[np.all((mitoses > 0) & (mitoses < (1024, 768)), 1)],
    )
