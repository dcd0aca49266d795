"""A slide as pixels that can be read at any resolution, in QuPath's frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import openslide

from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.threads import in_threads
from mitocount.slides.levels import Level
from mitocount.slides.stain import stained
from mitocount.slides.tissue import OVERVIEW_MPP, overview_size

# A level this much coarser than wanted still serves: half of 0.26 µm/px does for 0.5.
SLACK = 1.1
_GAP_PX = 32
_SOURCE_BLOCK_PX = 2048


@dataclass(frozen=True)
class Slide:
    """Safe to read from many threads. It holds no scanner metadata, which can name a patient."""

    name: str
    size_px: tuple[int, int]
    pixel_size: PixelSize
    levels: Sequence[Level]  # of two at one resolution, the later is the faster
    offset_px: tuple[int, int] = (0, 0)
    is_region: bool = False  # a picture of tissue, and not a whole slide
    path: Path | None = None

    @cached_property
    def overview(self) -> np.ndarray:
        """Read in blocks, so that a slide without a pyramid fits in memory."""
        width, height = overview_size(self.name, self.size_px, self.pixel_size)
        source_mpp = self.level_for(OVERVIEW_MPP).downsample * self.pixel_size.um.min()
        side = min(512, int(_SOURCE_BLOCK_PX * source_mpp / OVERVIEW_MPP))
        overview = np.empty((height, width, 3), np.uint8)

        def fill(corner: tuple[int, int]) -> None:
            block = overview[corner[0] : corner[0] + side, corner[1] : corner[1] + side]
            block[:] = self.read(np.multiply(corner[::-1], OVERVIEW_MPP), block.shape[1::-1], OVERVIEW_MPP)

        list(in_threads(fill, product(range(0, height, side), range(0, width, side))))
        return overview

    def level_for(self, mpp: float) -> Level:
        limit = max(1.0, SLACK * mpp / self.pixel_size.um.max())
        fitting = [level for level in reversed(self.levels) if level.downsample <= limit]
        return max(fitting, key=lambda level: round(math.log2(level.downsample), 1))

    def read(self, corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float) -> np.ndarray:
        """RGB pixels of `mpp` µm, `size` wide and high, white beyond the slide's edge."""
        level = self.level_for(mpp)
        step = mpp / self.pixel_size.um / level.downsample
        start = (np.asarray(corner_um) / self.pixel_size.um + self.offset_px) / level.downsample
        # Shrinking by a whole factor first averages every pixel, where interpolation would skip some.
        shrink = np.maximum(1, np.floor(step * SLACK)).astype(int)
        low = (np.floor(start / shrink).astype(int) - 1) * shrink
        high = (np.ceil((start + step * size) / shrink).astype(int) + 1) * shrink
        pixels = self._read_box(level, low, high)
        if shrink.max() > 1:
            pixels = cv2.resize(pixels, ((high - low) // shrink).tolist(), interpolation=cv2.INTER_AREA)
        to_source = np.column_stack([np.diag(step / shrink), (start - low + step / 2) / shrink - 0.5])
        return cv2.warpAffine(pixels, to_source, tuple(size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def _read_box(self, level: Level, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        first = np.maximum(low, np.divide(self.offset_px, level.downsample).astype(int))
        last = np.minimum(high, np.ceil(np.add(self.offset_px, self.size_px) / level.downsample).astype(int))
        if (last <= first).any():
            return np.full((*(high - low)[::-1], 3), 255, np.uint8)
        try:
            pixels, unscanned = level.read(*first.tolist(), *(last - first).tolist())
            if unscanned is not None and self._hides_tissue(level, first, unscanned):
                raise ValueError("the file lacks it, though the overview shows tissue there")
        except (openslide.OpenSlideError, OSError, ValueError, RuntimeError) as error:
            x, y = (first * level.downsample - self.offset_px).round().astype(int)
            raise MitocountError(
                self.name, f"a tile near x={x}, y={y} is unreadable ({error})", "Copy or scan the slide again"
            ) from error
        (left, top), (right, bottom) = first - low, high - first - pixels.shape[1::-1]
        if not (left or top or right or bottom):
            return pixels
        return cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(255,) * 3)

    def _hides_tissue(self, level: Level, first: np.ndarray, unscanned: np.ndarray) -> bool:
        """Scanners leave out tiles of glass. A tile left out of the tissue is damage."""
        coarse = self.level_for(8 * level.downsample * self.pixel_size.um.max())
        ratio = coarse.downsample / level.downsample
        if ratio < 1.5:
            return False
        size = np.ceil(np.divide(unscanned.shape[::-1], ratio)).astype(int).tolist()
        overview = coarse.read(*(first // ratio).astype(int).tolist(), *size)[0]
        tissue = cv2.resize(stained(overview).astype(np.uint8), unscanned.shape[::-1])
        return bool(cv2.erode(tissue & unscanned, np.ones((_GAP_PX, _GAP_PX)), borderValue=(0,)).any())
