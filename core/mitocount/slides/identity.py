"""Whether two things are the same slide, from their pixels alone.

Two readers, or two pixel sizes, never give quite the same overview. So a slide is known by a sketch of its
fine texture, which is the pattern of its cells. It is laid out in level-0 pixels, covers all of the tissue,
and all but ignores the shape of the tissue, which serial sections share.
"""

import base64
import hashlib
import math
from contextlib import suppress

import cv2
import numpy as np
from shapely.geometry.base import BaseGeometry

from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.slides.source import PixelSource
from mitocount.slides.tissue import OVERVIEW_MPP

# For each size of cell in level-0 pixels, the texture summed into a few buckets with random signs. The
# correlation of two such sums is that of the textures (the count sketch of Charikar et al. 2002).
Sketch = dict[str, str]

LEAST_LIKENESS = 0.55
_FINEST_CELL_UM = 10.0
_OCTAVES = 4
_PARTS, _BUCKETS = 3, 64  # parts along each side of the slide, and buckets in each
_NOISE = 1.0  # grey levels; texture below this is glass
_LEAST_OVERLAP = 0.85


def digest_of(source: PixelSource) -> str:
    """Equal only if the same reader read the same pixels at the same pixel size."""
    return hashlib.sha256(np.ascontiguousarray(source.overview).data).hexdigest()


def sketch_of(source: PixelSource) -> Sketch:
    green: np.ndarray = cv2.extractChannel(source.overview, 1).astype(np.float32)
    finest = math.ceil(math.log2(_FINEST_CELL_UM / source.pixel_size.um.min()))
    sketch, step = {}, OVERVIEW_MPP / source.pixel_size.um
    for cell_px in (2**octave for octave in range(finest, finest + _OCTAVES)):
        # Without the last cells, which readers pad each in their own way.
        size = np.floor_divide(source.size_px, cell_px) - 1
        if size.min() < 3:
            break
        scale = cell_px / step
        smooth = cv2.GaussianBlur(green, (0, 0), sigmaX=scale[0] / 2, sigmaY=scale[1] / 2)
        to_source = np.column_stack([np.diag(scale), scale / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        green = cv2.warpAffine(smooth, to_source, size.tolist(), None, flags, cv2.BORDER_REPLICATE)
        sketch[str(cell_px)], step = _summed(_texture(green)), np.full(2, float(cell_px))
    return sketch


def _texture(cells: np.ndarray) -> np.ndarray:
    """Fine detail, equally strong in all tissue, and faint on glass and along edges."""
    coarse = cv2.GaussianBlur(cells, (0, 0), 1)
    detail = cells - coarse
    power = cv2.blur(detail * detail, (3, 3)).clip(0)
    slope = sum(np.square(cv2.Sobel(coarse, -1, dx, 1 - dx, scale=1 / 8)) for dx in (0, 1))
    return (
        detail * np.sqrt(power) / (power + 0.5 * cv2.dilate(np.asarray(slope), np.ones((5, 5))) + _NOISE**2)
    )


def _summed(texture: np.ndarray) -> str:
    # Stored sketches rest on these numbers, so they come from a fixed function and not a random generator.
    dice = np.frombuffer(hashlib.shake_128(b"mitocount").digest(texture.size), np.uint8).reshape(
        texture.shape
    )
    rows, columns = (np.arange(side) * _PARTS // side for side in texture.shape)
    buckets = (rows[:, None] * _PARTS + columns) * _BUCKETS + dice % _BUCKETS
    sums = np.bincount(buckets.ravel(), np.where(dice & 128, texture, -texture).ravel(), _PARTS**2 * _BUCKETS)
    return base64.b64encode(np.rint(sums * 127 / max(np.abs(sums).max(), 1e-3)).astype(np.int8).data).decode()


def likeness(one: Sketch, other: Sketch) -> float | None:
    """Near 1 for one slide and near 0 for two, at the finest scale that both have. None if there is none.

    A part of the slide that holds much tissue and disagrees drags the whole down.
    """
    if not (shared := one.keys() & other.keys()):
        return None
    cell_px = min(shared, key=int)
    a, b = (
        np.frombuffer(base64.b64decode(each[cell_px]), np.int8).reshape(-1, _BUCKETS).astype(float)
        for each in (one, other)
    )
    alike, power = (a * b).sum(1), (a * a + b * b).sum(1) / 2 + 1e-9
    worst = (alike / power)[power >= 0.08 * power.sum()].min()
    return float(min(alike.sum() / power.sum(), worst + 0.2))


def same_shape(one_px: BaseGeometry, other_px: BaseGeometry) -> bool:
    shared = one_px.intersection(other_px).area
    return bool(shared > _LEAST_OVERLAP * (one_px.area + other_px.area - shared))


def shows_figures(source: PixelSource, xy_px: np.ndarray, found_at: PixelSize) -> bool | None:
    """Whether these places are darker than their surroundings, as mitoses and their look-alikes are.

    None if the source holds none of them: a client sends the overview before any tile.
    """
    paler, mpp = [], float(source.pixel_size.x_um / found_at.x_um)
    for xy_um in xy_px * source.pixel_size.um:
        with suppress(MitocountError):
            around = cv2.blur(source.read(xy_um - 32.5 * mpp, (65, 65), mpp)[..., 1], (5, 5))
            paler.append(np.mean(around > around[32, 32]))
    if not paler:
        return None
    # On another slide each share is anything from 0 to 1, so this is about 1, give or take 1 / √n.
    surprise = -np.log(1.002 - np.array(paler)).mean()
    return bool(surprise > max(2.2, 1 + 3.5 / len(paler) ** 0.5))
