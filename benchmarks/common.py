"""What the benchmarks share: the public data, a large slide, and a timer for commands."""

import os
import subprocess
import sys
import time
from functools import cache
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import openslide
import psutil

from mitocount.slides.pyramid import TILE_PX, encode_tile, write_pyramid

DATA = Path(os.environ.get("MITOCOUNT_DATA", "../shared/data"))
COMMAND = [sys.executable, "-m", "mitocount_bridge"]
_PERIOD = 16  # tiles


@cache
def real_tissue() -> np.ndarray:
    """A square of the test slide, a very active tumour, with its white gaps filled from elsewhere in it."""
    slide = openslide.OpenSlide(DATA / "slides/midog-094.tif")
    places = [(x, y) for y in range(20) for x in range(27)]
    tiles = {
        p: np.asarray(slide.read_region(np.multiply(p, TILE_PX).tolist(), 0, (TILE_PX,) * 2))[..., :3]
        for p in places
    }
    whole = {place: tile for place, tile in tiles.items() if (tile.min(-1) > 250).mean() < 0.01}
    spare = cycle([tile for (x, _), tile in whole.items() if x >= _PERIOD])
    return np.vstack(
        [
            np.hstack([whole[x, y] if (x, y) in whole else next(spare) for x in range(_PERIOD)])
            for y in range(_PERIOD)
        ]
    )


def write_slide(path: Path, area_mm2: float, shrink: int = 1) -> Path:
    """A JPEG pyramid that is all tissue, at 0.229 µm/px times `shrink`."""
    mpp = 0.229 * shrink

    @cache
    def level(downsample: int) -> np.ndarray:
        small = cv2.resize(
            real_tissue(), None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA
        )
        return np.tile(small, (max(1, TILE_PX // len(small)),) * 2 + (1,))

    @cache
    def tile(x: int, y: int, downsample: int) -> bytes:
        return encode_tile(np.ascontiguousarray(level(downsample)[y : y + TILE_PX, x : x + TILE_PX]))

    def tile_at(column: int, row: int, downsample: int) -> bytes:
        side = len(level(downsample * shrink))
        return tile(column * TILE_PX % side, row * TILE_PX % side, downsample * shrink)

    write_pyramid(path, (int(area_mm2**0.5 * 1000 / mpp / 16 + 1) * 16,) * 2, mpp, tile_at)
    return path


def run(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a whole command, start-up included."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            raise RuntimeError(process.stderr.read().decode())
    return time.perf_counter() - start, peak / 2**20
