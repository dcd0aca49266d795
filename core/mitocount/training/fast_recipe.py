"""The recipe of the fast detector."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mitocount.datasets.dataset import Dataset, Sample, digest
from mitocount.detection.cascade import Cascade
from mitocount.evaluation.validation import LEAST_SCORE, detect_samples
from mitocount.models.architectures import load_network
from mitocount.models.folder import Model, StageName
from mitocount.models.network import PLAIN, PointNetwork, run_network
from mitocount.training.loading import load
from mitocount.training.loop import FINE_TUNING_PACE, annealed
from mitocount.training.screen_images import Mosaics
from mitocount.training.team import team_size

MPP = 0.5
_BATCH = 8
_MITOSES_PER_BATCH = 56
_MINE_IN_EPOCHS = 6  # each epoch searches this share of the images


class FastRecipe:
    validation_loss: Callable[[], float] | None = None

    def __init__(
        self,
        samples: list[Sample],
        device: torch.device,
        *,
        backbone: str,
        pretrained: bool,
        epochs: int,
        seed: int,
        origin: Model | None = None,
        stage: StageName = "detector",
        workers: int = 0,
    ) -> None:
        """With an `origin`, that model's `stage` is fine-tuned."""
        torch.manual_seed(seed)
        self.device, self.epochs, self.seed, self.workers = device, epochs, seed, workers
        self.mosaics = Mosaics(samples, MPP)
        self.steps = math.ceil(len(self.mosaics.mitoses) / _MITOSES_PER_BATCH / team_size())
        self.network: nn.Module = (
            load_network(origin, stage) if origin else PointNetwork(backbone, pretrained=pretrained)
        )
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        rate = (5e-3 if backbone == PLAIN else 2e-3) * (FINE_TUNING_PACE if origin else 1)
        self.optimizer, self.schedule = annealed(self.network, rate, epochs * self.steps)
        self.identity = digest(
            samples,
            backbone,
            pretrained,
            epochs,
            seed,
            origin and getattr(origin.config, stage).sha256,
            self.steps,
        )
        # Kept with the optimiser, so that a resumed run draws the same hard negatives.
        self.optimizer.param_groups[0]["false_alarms"] = []

    def batches(self, epoch: int, average: nn.Module) -> Iterator[list[torch.Tensor]]:
        state, backgrounds = self.optimizer.param_groups[0], self.mosaics.backgrounds
        if epoch:
            state["false_alarms"] = (state["false_alarms"] + self._mine(average, epoch))[
                -len(self.mosaics.mitoses) :
            ]
        self.mosaics.false_alarms = [(backgrounds[i], np.array([x, y])) for i, x, y in state["false_alarms"]]
        return load(partial(_draw_batch, self.mosaics), (self.seed, epoch), self.steps, self.workers)

    def _mine(self, network: nn.Module, epoch: int) -> list[tuple[int, float, float]]:
        """The highest-scoring false alarms in the training images whose negatives can be trusted."""
        index = {
            sample: i
            for i, sample in enumerate(self.mosaics.backgrounds)
            if (i + epoch) % _MINE_IN_EPOCHS == 0
        }
        cascade = Cascade(partial(run_network, network), LEAST_SCORE)
        alarms = [
            (score, index[sample], x, y)
            for sample, peaks, hits in detect_samples(cascade, list(index), MPP)
            for x, y, score in peaks[~hits, :3].tolist()
        ]
        return [alarm[1:] for alarm in sorted(alarms, reverse=True)[: len(self.mosaics.mitoses) // 12]]

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels, targets = (part.to(self.device) for part in batch)
        maps = self.network(pixels).float()
        label, weight, offsets, near = targets[:, 0], targets[:, 1], targets[:, 2:4], targets[:, 4:]
        wrong = functional.binary_cross_entropy_with_logits(maps[:, 0], label, weight, reduction="sum")
        astray = (functional.smooth_l1_loss(maps[:, 1:], offsets, reduction="none", beta=0.2) * near).sum()
        return (wrong + 0.1 * astray) / (2 * _MITOSES_PER_BATCH)


def screening_examples(dataset: Dataset) -> list[np.ndarray]:
    """Batches that show the range of a network's activations."""
    mosaics, rng = Mosaics(dataset.training, MPP), np.random.default_rng(0)
    return [_draw_batch(mosaics, rng)[0] for _ in range(3)]


def _draw_batch(mosaics: Mosaics, rng: np.random.Generator) -> list[np.ndarray]:
    drawn = [mosaics.draw(rng) for _ in range(_BATCH)]
    return [np.stack(part) for part in zip(*drawn, strict=True)]
