"""Running a model over tiles, with reading, inference and post-processing on every core at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from mitocount.base.progress import Progress
from mitocount.base.threads import cores, in_threads
from mitocount.detection.cascade import Cascade
from mitocount.detection.tiles import Lattice, Tile
from mitocount.models.config import ModelConfig
from mitocount.models.devices import Device, choose_device
from mitocount.models.folder import Model, ModelLike, load_model
from mitocount.models.peaks import logit, sigmoid
from mitocount.models.runtime import GPU_BATCHES, network_for
from mitocount.slides.source import PixelSource

# From images and the width of their border to each one's rows of x, y, score and the atypical chance.
Finder = Callable[[np.ndarray, float], list[np.ndarray]]
# From a tile and its pixels to those that the networks are to see, and a note on them.
Inspect = Callable[[Tile, np.ndarray], tuple[np.ndarray, Any]]

# Neighbouring tiles both report this strip, so a figure on the seam is never missed by both.
_SEAM_PX = 4
_MOST_WORKERS = 16  # each holds a tile's activations


def _as_it_is(tile: Tile, image: np.ndarray) -> tuple[np.ndarray, None]:
    return image, None


class Detector:
    def __init__(self, model: Model, device: Device) -> None:
        config = model.config
        self.model, self.device, self.lattice = model, device, Lattice.of(config)
        self.cascade: Any = _cascade_of(model, device)
        if device == "cuda":  # while some wait for the GPU, the others keep every core decoding
            self.workers = cores() + 2 * GPU_BATCHES["detector"]
        else:  # a network without a graph is a large one, and torch spreads it over the cores by itself
            self.workers = min(cores(), _MOST_WORKERS if config.detector.graph_sha256 else 2)

    def run(
        self, source: PixelSource, tiles: Sequence[Tile], progress: Progress, inspect: Inspect = _as_it_is
    ) -> tuple[np.ndarray, list[Any]]:
        """Peaks in µm, which may repeat along seams, and what `inspect` noted of each tile."""
        peaks, notes = [np.empty((0, 4))], []
        look = partial(self._look, source, inspect)
        for found, note in in_threads(look, tiles, self.workers):
            peaks.append(found)
            notes.append(note)
            progress("Detecting", len(notes), len(tiles))
        return np.vstack(peaks), notes

    def _look(self, source: PixelSource, inspect: Inspect, tile: Tile) -> tuple[np.ndarray, Any]:
        lattice, corner_um = self.lattice, self.lattice.corner_um(tile)
        image, note = inspect(tile, source.read(corner_um, lattice.size, lattice.mpp))
        (peaks,) = self.cascade(image[None], lattice.halo_px - _SEAM_PX)
        peaks[:, :2] = peaks[:, :2] * lattice.mpp + corner_um
        return peaks, note


def _cascade_of(model: Model, device: Device) -> Finder:
    config = model.config
    if config.detector.architecture == "foreign":
        from mitocount.models.foreign import finder

        return partial(_corrected, finder(model), config)
    networks = {stage: network_for(model, stage, device) for stage in model.stages}
    return Cascade(
        least_score=config.candidate_threshold,
        judging=config.judging,
        correction=config.correction,
        patches_at_once=GPU_BATCHES["judge"] if device == "cuda" else Cascade.patches_at_once,
        detector=networks["detector"],
        judge=networks.get("judge"),
    )


def _corrected(
    find: Finder, config: ModelConfig, images: np.ndarray, border_px: float = 0
) -> list[np.ndarray]:
    """Another program's finds, as a cascade would give them."""
    found = []
    for rows in find(images, border_px):
        peaks = np.full((len(rows), 4), np.nan)
        peaks[:, : rows.shape[1]] = rows
        peaks[:, 2] = sigmoid(config.correction.of(logit(peaks[:, 2]))).round(10)
        found.append(peaks[peaks[:, 2] >= config.candidate_threshold])
    return found


def load_detector(model: ModelLike = None, device: str | None = None) -> Detector:
    """The last few are kept, so that a process loads its model once."""
    return _detector(load_model(model), choose_device(device))


@cached(LRUCache(3), key=lambda model, device: (model.sha256, device))
def _detector(model: Model, device: Device) -> Detector:
    return Detector(model, device)
