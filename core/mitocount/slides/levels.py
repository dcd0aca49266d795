"""Sources of pixels at one resolution, which every format is read into."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import cv2
import numpy as np
from cachetools import LRUCache, cachedmethod

# RGB pixels, white where nothing was scanned, and a mask of those places if there are any.
Pixels = tuple[np.ndarray, np.ndarray | None]

MAX_PLAIN_PIXELS = 150_000_000  # what is decoded in one piece
_KEPT_BYTES = 32 * 2**20  # neighbouring reads share the tiles along their edges


class Level(Protocol):
    @property
    def downsample(self) -> float: ...

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        """A box in this level's own pixels."""


@dataclass(frozen=True)
class Contents:
    """What a format finds in a file."""

    size_px: tuple[int, int]
    levels: Sequence[Level]  # of two at one resolution, the later is the faster
    stated_um: tuple[float, float] | None
    offset_px: tuple[int, int] = (0, 0)
    is_region: bool = False  # a picture of tissue, and not a whole slide


@dataclass(frozen=True)
class ArrayLevel:
    pixels: np.ndarray
    downsample: float = 1.0

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        return self.pixels[y : y + height, x : x + width], None


@dataclass(frozen=True)
class Grid:
    """Tiles that do not overlap. `decode(column, row, shrink)` gives one as RGB or RGBA."""

    size_px: tuple[int, int]
    tile_px: tuple[int, int]
    downsample: float
    stored: np.ndarray  # by row and column, whether the file holds the tile
    decode: Callable[[int, int, int], np.ndarray]
    shrinks: Sequence[int] = (1,)  # the factors by which decoding can reduce a tile


def tiled_levels(grids: Sequence[Grid]) -> list[Level]:
    """Each grid at each size, in the order that `Contents` wants."""
    levels, finer = [], None
    for grid in sorted(grids, key=lambda grid: grid.downsample):
        if grid.tile_px[0] * grid.tile_px[1] > MAX_PLAIN_PIXELS:
            raise ValueError(f"one tile would have over {MAX_PLAIN_PIXELS:,} pixels")
        shrinks = [each for each in grid.shrinks if not np.remainder(grid.tile_px, each).any()]
        levels += [TiledLevel(grid, shrink, finer) for shrink in shrinks]
        finer = levels[-len(shrinks)]
    return [*sorted(levels, key=lambda level: -level.shrink)]


class TiledLevel:
    def __init__(self, grid: Grid, shrink: int, finer: "TiledLevel | None") -> None:
        self.grid, self.shrink, self.finer, self.downsample = grid, shrink, finer, grid.downsample * shrink
        self.across, self.down = (side // shrink for side in grid.tile_px)
        kept = np.clip(_KEPT_BYTES // (3 * self.across * self.down), 4, 512)
        self.decoded: LRUCache[object, np.ndarray | None] = LRUCache(int(kept))
        self.lock = threading.Lock()

    def read(self, x: int, y: int, width: int, height: int) -> Pixels:
        # Beyond the image's last whole pixel, a tile holds padding.
        width = max(1, min(width, self.grid.size_px[0] // self.shrink - x))
        height = max(1, min(height, self.grid.size_px[1] // self.shrink - y))
        pixels, unscanned = np.full((height, width, 3), 255, np.uint8), None
        for row, column in product(*self._under(x, y, width, height)):
            left, top = column * self.across - x, row * self.down - y
            place = np.s_[max(0, top) : top + self.down, max(0, left) : left + self.across]
            gaps: np.ndarray | bool | None = True
            if (tile := self._tile(column, row)) is not None:
                part = tile[max(0, -top) : height - top, max(0, -left) : width - left]
                pixels[place], gaps = on_white(part) if part.shape[2] == 4 else (part, None)
            if gaps is not None:
                unscanned = np.zeros((height, width), bool) if unscanned is None else unscanned
                unscanned[place] = gaps
        return pixels, unscanned

    def _under(self, x: int, y: int, width: int, height: int) -> tuple[range, range]:
        rows, columns = self.grid.stored.shape
        return (
            range(y // self.down, min((y + height - 1) // self.down + 1, rows)),
            range(x // self.across, min((x + width - 1) // self.across + 1, columns)),
        )

    @cachedmethod(lambda self: self.decoded, lock=lambda self: self.lock)
    def _tile(self, column: int, row: int) -> np.ndarray | None:
        if self.grid.stored[row, column]:
            return self.grid.decode(column, row, self.shrink)[: self.down, : self.across]
        return self._redrawn(np.array([column * self.across, row * self.down, self.across, self.down]))

    def _redrawn(self, box: np.ndarray) -> np.ndarray | None:
        """Scanners can leave a tile out of a reduced level although there is tissue under it."""
        if self.finer is None or not self.finer._holds(box * self.downsample):
            return None
        x, y, width, height = np.rint(box * self.downsample / self.finer.downsample).astype(int).tolist()
        part = self.finer.read(x, y, width, height)[0]
        part = cv2.copyMakeBorder(part, 0, height - len(part), 0, width - part.shape[1], cv2.BORDER_REPLICATE)
        return cv2.resize(part, (self.across, self.down), interpolation=cv2.INTER_AREA)

    def _holds(self, box_px: np.ndarray) -> bool:
        rows, columns = self._under(*np.rint(box_px / self.downsample).astype(int).tolist())
        stored = self.grid.stored[rows.start : rows.stop, columns.start : columns.stop]
        return bool(stored.any() or (self.finer and self.finer._holds(box_px)))


def downsample_of(size_px: Sequence[int], full_px: Sequence[int]) -> float:
    """As OpenSlide and QuPath work it out."""
    return (full_px[0] / size_px[0] + full_px[1] / size_px[1]) / 2


def on_white(rgba: np.ndarray) -> Pixels:
    rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    if alpha.min() == 255:
        return rgb, None
    return 255 - cv2.multiply(255 - rgb, cv2.merge([alpha] * 3), scale=1 / 255), alpha == 0
