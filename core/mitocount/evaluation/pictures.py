"""The cells in an evaluation's galleries."""

from pathlib import Path

import numpy as np

from mitocount.base.frames import PixelSize
from mitocount.datasets.dataset import Sample, pixels_around
from mitocount.slides.opening import open_slide
from mitocount.slides.pictures import THUMBNAIL_UM, jpeg

_SIDE_PX = 160
_MPP = THUMBNAIL_UM / _SIDE_PX


def slide_pictures(path: Path, pixel_size: PixelSize, xy_um: np.ndarray) -> list[bytes]:
    with open_slide(path, pixel_size, mpp_rule="override") as slide:
        return [jpeg(slide.read(xy - THUMBNAIL_UM / 2, (_SIDE_PX, _SIDE_PX), _MPP)) for xy in xy_um]


def sample_pictures(sample: Sample, xy_um: np.ndarray) -> list[bytes]:
    return [jpeg(pixels_around(sample, xy, _SIDE_PX, np.eye(2) * _MPP)) for xy in xy_um]
