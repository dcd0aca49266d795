"""A slide that the server knows only from the tiles that a client sent."""

import hashlib
import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from cachetools import LRUCache, cached

from mitocount.base.frames import PixelSize
from mitocount.detection.tiles import Lattice, Tile
from mitocount.protocol import OVERVIEW
from mitocount.slides.tissue import overview_size
from mitocount_server.faults import RefusedError
from mitocount_server.tile_formats import decode

_KEPT_TILES = 64  # three rows of a band, and those that the threads are ahead


def pixels_gone() -> RefusedError:
    return RefusedError(
        410,
        "no_pixels",
        "the job",
        "the server does not hold these pixels",
        "Submit its result as `earlier` of a new job",
    )


def tile_name(tile: Tile, *, is_inner: bool = False) -> str:
    """An inner tile comes without its margin, which its eight neighbours hold."""
    return f"{tile[0]}-{tile[1]}{'-inner' if is_inner else ''}"


def box_name(corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float) -> str:
    """Of pixels off the lattice, such as a figure's picture."""
    box = np.round([*corner_um, *size, mpp], 4).astype(float)
    return f"box-{hashlib.sha256(box.tobytes()).hexdigest()[:16]}"


def around(tile: Tile) -> list[Tile]:
    return [(tile[0] + across, tile[1] + down) for across, down in product((-1, 0, 1), repeat=2)]


class SentTiles:
    def __init__(
        self, name: str, size_px: tuple[int, int], pixel_size: PixelSize, folder: Path, lattice: Lattice
    ) -> None:
        self.name, self.size_px, self.pixel_size = name, size_px, pixel_size
        self.folder, self.lattice = folder, lattice
        self._as_sent = cached(LRUCache(_KEPT_TILES), condition=threading.Condition())(self._load_tile)

    @cached_property
    def overview(self) -> np.ndarray:
        return self._load(OVERVIEW, overview_size(self.name, self.size_px, self.pixel_size))

    def read(self, corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float) -> np.ndarray:
        if self.holds(name := box_name(corner_um, size, mpp)):
            return self._load(name, (size[0], size[1]))
        lattice, low = self.lattice, np.asarray(corner_um)
        high = low + np.multiply(size, mpp)
        middle = _tile((low + high) / 2 // lattice.step_um)
        pixels = self._with_margin(middle)
        if (mpp, tuple(size)) == (lattice.mpp, lattice.size) and (low == lattice.corner_um(middle)).all():
            return pixels
        canvas, step = np.full((size[1], size[0], 3), 255, np.uint8), mpp / lattice.mpp
        (left, top), (right, bottom) = _tile(low // lattice.step_um), _tile(high // lattice.step_um)
        for tile in product(range(left, right + 1), range(top, bottom + 1)):
            if self.holds(tile_name(tile)) or self.holds(tile_name(tile, is_inner=True)):
                start = (low - lattice.corner_um(tile)) / lattice.mpp + step / 2 - 0.5
                to_source = np.column_stack([np.eye(2) * step, start])
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                source = pixels if tile == middle else self._with_margin(tile)
                cv2.warpAffine(source, to_source, tuple(size), canvas, flags, cv2.BORDER_TRANSPARENT)
        return canvas

    def holds(self, name: str) -> bool:
        return (self.folder / name).exists()

    def _with_margin(self, tile: Tile) -> np.ndarray:
        if len(pixels := self._as_sent(tile)) == self.lattice.size[1]:
            return pixels
        side, margin = self.lattice.tile_px, self.lattice.halo_px
        parts = {-1: slice(side - margin, side), 0: slice(0, side), 1: slice(0, margin)}
        places = {-1: slice(0, margin), 0: slice(margin, margin + side), 1: slice(margin + side, None)}
        whole = np.empty((*self.lattice.size, 3), np.uint8)
        for other in around(tile):
            across, down = other[0] - tile[0], other[1] - tile[1]
            start = (len(sent := self._as_sent(other)) - side) // 2
            whole[places[down], places[across]] = sent[start:, start:][parts[down], parts[across]]
        return whole

    def _load_tile(self, tile: Tile) -> np.ndarray:
        if self.holds(name := tile_name(tile)):
            return self._load(name, self.lattice.size)
        return self._load(tile_name(tile, is_inner=True), (self.lattice.tile_px, self.lattice.tile_px))

    def _load(self, name: str, size: tuple[int, int]) -> np.ndarray:
        try:
            return decode(name, (self.folder / name).read_bytes(), size)
        except FileNotFoundError as error:
            raise pixels_gone() from error


def _tile(place: np.ndarray) -> Tile:
    return int(place[0]), int(place[1])
