"""Running a model over tiles, with reading, inference and post-processing on every core at once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached

from mitocount.base.progress import Progress
from mitocount.base.threads import cores, in_threads
from mitocount.detection.cascade import Cascade
from mitocount.detection.focus import BLOCKS, blurred_blocks
from mitocount.detection.tiles import Lattice, Tile
from mitocount.models.folder import Model, load_model
from mitocount.models.runtime import Device, choose_device, network_for
from mitocount.slides.source import PixelSource

# Neighbouring tiles both report this strip, so a figure on the seam is never missed by both.
_SEAM_PX = 4
_MOST_WORKERS = 16  # each holds a tile's activations
_GPU_TILES, _GPU_PATCHES = 8, 2048


class Detector:
    def __init__(self, model: Model, device: Device) -> None:
        config, on_gpu = model.config, device == "cuda"
        self.model, self.device, self.lattice = model, device, Lattice.of(config)
        self.cascade = Cascade(
            network_for(model, "detector", device),
            config.candidate_threshold,
            network_for(model, "judge", device) if config.judge else None,
            config.judging,
            _GPU_PATCHES if on_gpu else Cascade.patches_at_once,
        )
        self.batch = _GPU_TILES if on_gpu else 1
        # A network without a graph is a large one, and torch spreads it over the cores by itself.
        self.workers = min(cores(), _MOST_WORKERS if config.detector.graph_sha256 else 2)

    def run(
        self, source: PixelSource, tiles: Sequence[Tile], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Peaks in µm, which may repeat along seams, and the blurred blocks of the lattice."""
        batches = [tiles[start : start + self.batch] for start in range(0, len(tiles), self.batch)]
        peaks, blurred = [np.empty((0, 3))], [np.empty((0, 2), int)]
        for done, found in enumerate(in_threads(partial(self._look, source), batches, self.workers), 1):
            peaks += found[0]
            blurred += found[1]
            progress("Detecting", done, len(batches))
        return np.vstack(peaks), np.vstack(blurred)

    def _look(self, source: PixelSource, tiles: Sequence[Tile]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        lattice, halo = self.lattice, self.lattice.halo_px
        images = np.stack([source.read(lattice.corner_um(tile), lattice.size, lattice.mpp) for tile in tiles])
        peaks, blurred = self.cascade(images, halo - _SEAM_PX), []
        for tile, image, found in zip(tiles, images, peaks, strict=True):
            found[:, :2] = found[:, :2] * lattice.mpp + lattice.corner_um(tile)
            blurred.append(
                blurred_blocks(image[halo:-halo, halo:-halo], lattice.mpp) + np.multiply(tile, BLOCKS)
            )
        return peaks, blurred


def load_detector(model: str | Path | Model | None = None, device: str | None = None) -> Detector:
    """The last few are kept, so that a process loads its model once."""
    return _detector(load_model(model), choose_device(device))


@cached(LRUCache(3), key=lambda model, device: (model.sha256, device))
def _detector(model: Model, device: Device) -> Detector:
    return Detector(model, device)
