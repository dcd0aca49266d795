"""Drawing batches in other processes while the network trains."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from mitocount.base.errors import MitocountError
from mitocount.base.threads import cores
from mitocount.training.team import rank

Draw = Callable[[np.random.Generator], Any]


def default_workers(device: torch.device) -> int:
    """On a CPU the network needs most of the cores itself."""
    share = cores() // torch.cuda.device_count() - 1 if device.type == "cuda" else cores() // 4
    return max(1, min(8, share))


@dataclass
class _Batches(Dataset[Any]):
    draw: Draw
    seed: tuple[int, ...]

    def __getitem__(self, step: int) -> Any:
        try:
            return self.draw(np.random.default_rng([*self.seed, step]))
        except MitocountError as error:  # torch would wrap it in a traceback
            return error


def load(draw: Draw, seed: tuple[int, ...], steps: int, workers: int) -> Iterator[Any]:
    """Each batch has a seed of its own, so the number of workers changes nothing. Arrays become tensors."""
    batches = _Batches(draw, (*seed, rank()))
    for batch in DataLoader(
        batches, batch_size=None, sampler=range(steps), num_workers=workers, generator=torch.Generator()
    ):
        if isinstance(batch, MitocountError):
            raise batch
        yield batch
