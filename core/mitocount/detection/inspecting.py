"""Looking at each tile before the networks do: restoring faded stain, and noting what cannot be read.

It rests on the tile and the overview alone, so a file and a client's tiles fare alike, whatever the outline.
"""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from mitocount.base.geometry import union_of_cells
from mitocount.detection.focus import BLOCKS, LEAST_SHARPNESS, SOFT, sharpness
from mitocount.detection.tiles import Lattice, Tile
from mitocount.slides.stain import MOST_GAIN, gain_for, glass_color, looks_swapped, strengthened
from mitocount.slides.tissue import OVERVIEW_MPP

# For each finding, a mask of the square cells into which it divides the tile.
Note = dict[str, np.ndarray]

_CELLS = 16  # along each side of a tile
_WHOLE = np.ones((1, 1), bool)


class Inspector:
    def __init__(self, overview: np.ndarray, lattice: Lattice, hidden_um: BaseGeometry) -> None:
        """`hidden_um` is under ink or folded, which says nothing of the stain."""
        self.overview, self.lattice, self.glass = overview, lattice, glass_color(overview)
        self.hidden_um = shapely.STRtree(shapely.get_parts(hidden_um))

    def __call__(self, tile: Tile, image: np.ndarray) -> tuple[np.ndarray, Note]:
        halo, side = self.lattice.halo_px, self.lattice.tile_px
        inner = np.s_[halo : halo + side, halo : halo + side]
        sample = self._clear_pixels(tile, image[inner])
        note = {"unread": self._unread(tile, image[inner])}
        if (gain := gain_for(sample, self.glass)) > 1:
            image = strengthened(image, self.glass, min(gain, MOST_GAIN))
        sharp = sharpness(image[inner], self.lattice.mpp, BLOCKS)
        note["blur"] = sharp < LEAST_SHARPNESS
        kept = sharp[sharp >= LEAST_SHARPNESS]
        note["soft"] = _WHOLE & (len(kept) > 0 and np.median(kept) < SOFT)
        note["faded"] = _WHOLE & (gain > MOST_GAIN)
        note["swapped"] = _WHOLE & looks_swapped(sample, self.glass)
        return image, note

    def _clear_pixels(self, tile: Tile, image: np.ndarray) -> np.ndarray:
        """A sample, as one row."""
        step_um, side = self.lattice.step_um, 128
        sample = cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST)
        corner = np.multiply(tile, step_um)
        is_clear = np.ones((side, side), np.uint8)
        for part in self.hidden_um.geometries[
            self.hidden_um.query(shapely.box(*corner, *(corner + step_um)))
        ]:
            rings = [
                (shapely.get_coordinates(ring) - corner) * side / step_um for ring in shapely.get_rings(part)
            ]
            cv2.fillPoly(is_clear, [ring.round().astype(np.int32) for ring in rings], (0,))
        return sample.reshape(1, -1, 3) if is_clear.all() else sample[is_clear > 0][None]

    def _unread(self, tile: Tile, image: np.ndarray) -> np.ndarray:
        """Readers put black or white where they found no pixels. White is glass if the overview agrees."""
        green = cv2.resize(image, (4 * _CELLS,) * 2, interpolation=cv2.INTER_NEAREST)[..., 1]
        cells = green.reshape(_CELLS, 4, _CELLS, 4).swapaxes(1, 2).reshape(_CELLS, _CELLS, -1)
        is_black, is_blank = cells.max(-1) == 0, cells.min(-1) >= self.glass[1] - 3
        if not is_blank.any():
            return is_black
        middles = (
            np.add.outer(tile, (np.arange(_CELLS) + 0.5) / _CELLS) * self.lattice.step_um / OVERVIEW_MPP
        ).astype(int)
        columns, rows = middles[..., None] + (-1, 0, 1)
        height, width = self.overview.shape[:2]
        seen = self.overview[
            rows.clip(0, height - 1)[:, None, :, None], columns.clip(0, width - 1)[None, :, None], 1
        ]
        return is_black | (is_blank & (seen.max((2, 3)) < self.glass[1] - 20))


def areas_um(tiles: Iterable[Tile], notes: Iterable[Note], lattice: Lattice) -> dict[str, BaseGeometry]:
    """Where each finding was made."""
    cells = defaultdict(list)
    for tile, note in zip(tiles, notes, strict=True):
        for finding, mask in note.items():
            if mask.any():
                cells[finding, len(mask)].append(np.argwhere(mask.T) + np.multiply(tile, len(mask)))
    return {
        finding: union_of_cells(np.vstack(each), lattice.step_um / side)
        for (finding, side), each in cells.items()
    }
