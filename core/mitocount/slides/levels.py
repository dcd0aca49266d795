"""Sources of pixels at one resolution."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
import openslide

# RGB pixels, white where nothing was scanned, and a mask of those places if there are any.
Pixels = tuple[np.ndarray, np.ndarray | None]


class Level(Protocol):
    @property
    def downsample(self) -> float: ...

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        """A box in this level's own pixels."""


@dataclass(frozen=True)
class ArrayLevel:
    pixels: np.ndarray
    downsample: float = 1.0

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        return self.pixels[y : y + height, x : x + width], None


@dataclass(frozen=True)
class OpenSlideLevel:
    slide: openslide.OpenSlide
    index: int
    downsample: float

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        corner = round(x * self.downsample), round(y * self.downsample)
        return on_white(np.asarray(self.slide.read_region(corner, self.index, (width, height))))


def on_white(rgba: np.ndarray) -> Pixels:
    rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    if alpha.min() == 255:
        return rgb, None
    return 255 - cv2.multiply(255 - rgb, cv2.merge([alpha] * 3), scale=1 / 255), alpha == 0
