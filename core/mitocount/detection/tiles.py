"""The lattice of tiles. It is fixed to the slide's origin, so an outline never changes a figure."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.models.config import ModelConfig

Tile = tuple[int, int]  # column and row

_BAND_TILES = 8


@dataclass(frozen=True)
class Lattice:
    mpp: float
    tile_px: int
    halo_px: int

    @classmethod
    def of(cls, config: ModelConfig) -> "Lattice":
        return cls(config.mpp, config.tile_px, config.halo_px)

    @property
    def step_um(self) -> float:
        return self.tile_px * self.mpp

    @property
    def size(self) -> tuple[int, int]:
        """Of the pixels read for one tile."""
        return (self.tile_px + 2 * self.halo_px,) * 2

    def corner_um(self, tile: Tile) -> np.ndarray:
        """Of the pixels read for one tile."""
        return np.multiply(tile, self.step_um) - self.halo_px * self.mpp

    def touching(self, region_um: BaseGeometry, scanned_um: BaseGeometry) -> list[Tile]:
        """The tiles that a region reaches into and that were not scanned yet.

        They come row by row in narrow bands, so that the pixels which neighbours share are still decoded.
        """
        left, top, right, bottom = np.floor(np.divide(region_um.bounds, self.step_um)).astype(int)
        tiles = np.stack(np.meshgrid(range(left, right + 1), range(top, bottom + 1)), -1).reshape(-1, 2)
        tiles = tiles[~shapely.intersects_xy(scanned_um, (tiles + 0.5) * self.step_um)]
        boxes = shapely.box(*(tiles * self.step_um + 1e-4).T, *((tiles + 1) * self.step_um - 1e-4).T)
        reached = shapely.STRtree(boxes).query(shapely.get_parts(region_um), "intersects")[1]
        left_over = [(column, row) for column, row in tiles[np.unique(reached)].tolist()]
        return sorted(left_over, key=lambda tile: tile[0] // _BAND_TILES)
