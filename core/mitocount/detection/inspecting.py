"""Looking at each tile before the networks do: restoring faded stain, and noting what cannot be read.

It rests on the tile and the overview alone, so a file and a client's tiles fare alike, whatever the outline.
"""

from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from mitocount.base.geometry import union_of_cells
from mitocount.detection.focus import BLOCKS, LEAST_SHARPNESS, is_soft, sharpness
from mitocount.detection.tiles import Lattice, Tile
from mitocount.slides.source import PixelSource
from mitocount.slides.stain import MOST_GAIN, gain_for, glass_color, looks_swapped, strengthened
from mitocount.slides.tissue import OVERVIEW_MPP, on_overview

# For each finding, a mask of the square cells into which it divides the tile.
Note = dict[str, np.ndarray]

_CELLS = 16  # along each side of a tile
_SAMPLE_PX = (128, 128)
_AROUND_UM = 700
_FRESH = 0.58  # tissue that passes less of the green light has not faded
_WHOLE = np.ones((1, 1), bool)


class Inspector:
    def __init__(self, source: PixelSource, lattice: Lattice, clear_px: BaseGeometry) -> None:
        """`clear_px` is the tissue without ink or folds, which alone shows the stain."""
        self.overview, self.lattice, self.glass = source.overview, lattice, glass_color(source.overview)
        self.hidden = cv2.erode(on_overview(source, clear_px).view(np.uint8), np.ones((5, 5))) == 0

    def __call__(self, tile: Tile, image: np.ndarray) -> tuple[np.ndarray, Note]:
        halo, side = self.lattice.halo_px, self.lattice.tile_px
        inner = np.s_[halo : halo + side, halo : halo + side]
        sample = self._clear_pixels(tile, image[inner])
        note = {"unread": self._unread(tile, image[inner])}
        gain = gain_for(sample, self.glass)
        if is_faded := gain > 1 and self._is_pale_around(tile):
            image = strengthened(image, self.glass, min(gain, MOST_GAIN))
        sharp = sharpness(image[inner], self.lattice.mpp, BLOCKS)
        note["blur"] = sharp < LEAST_SHARPNESS
        note["soft"] = _WHOLE & is_soft(sharp)
        note["faded"] = _WHOLE & (is_faded and gain > MOST_GAIN)
        note["swapped"] = _WHOLE & looks_swapped(sample, self.glass)
        return image, note

    def _around(self, tile: Tile, margin_um: float) -> tuple[slice, slice]:
        corner = np.multiply(tile, self.lattice.step_um)
        box = np.r_[corner - margin_um, corner + self.lattice.step_um + margin_um] / OVERVIEW_MPP
        left, top, right, bottom = box.clip(0).astype(int)
        return np.s_[top:bottom, left:right]

    def _clear_pixels(self, tile: Tile, image: np.ndarray) -> np.ndarray:
        """A sample, as one row."""
        sample = cv2.resize(image, _SAMPLE_PX, interpolation=cv2.INTER_NEAREST)
        if not (hidden := self.hidden[self._around(tile, 0)]).any():
            return sample.reshape(1, -1, 3)
        side = int(self.lattice.step_um / OVERVIEW_MPP) + 1
        hidden = np.pad(hidden, [(0, side - each) for each in hidden.shape], constant_values=True)
        return sample[cv2.resize(hidden.view(np.uint8), _SAMPLE_PX) == 0][None]

    def _is_pale_around(self, tile: Tile) -> bool:
        """Stroma is pale on a fresh slide too. Made darker, it would give false alarms."""
        around = self._around(tile, _AROUND_UM)
        if not (green := self.overview[around][..., 1]).size:
            return False
        is_dark = cv2.blur(green, (3, 3)) < _FRESH * self.glass[1]
        return bool(np.sum(is_dark & ~self.hidden[around]) < 0.05 * np.sum(~self.hidden[around]))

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
