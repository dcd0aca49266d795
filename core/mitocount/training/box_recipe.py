"""What the recipes of the box detectors share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from mitocount.datasets.dataset import Dataset, digest
from mitocount.models.architectures import load_network
from mitocount.models.boxes import boxes_around, centres_of
from mitocount.models.training_run import TrainingPlan
from mitocount.training.augment import rescan, restain
from mitocount.training.box_images import Patch, Patches
from mitocount.training.loading import load
from mitocount.training.loop import FINE_TUNING_PACE
from mitocount.training.plan import StagePlan
from mitocount.training.team import team_size


@dataclass(frozen=True)
class Setting:
    """What a recipe trains on, and where."""

    plan: TrainingPlan
    dataset: Dataset
    mpp: float
    box_um: float
    device: torch.device
    workers: int


class BoxBatch(NamedTuple):
    pixels: torch.Tensor
    mitoses: list[torch.Tensor]  # boxes
    lookalikes: list[torch.Tensor]
    known: torch.Tensor
    scanners: torch.Tensor


def is_known(known: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    """Which boxes are centred where a negative can be taught."""
    x, y = centres_of(boxes).long().clamp(0, len(known) - 1).T
    return known[y, x]


class BoxRecipe(ABC):
    BATCH: int
    varies_stain: bool
    validation_loss: Callable[[], float] | None = None
    network: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler

    def __init__(self, setting: Setting, stage: StagePlan, architecture: Callable[..., nn.Module]) -> None:
        plan, samples = setting.plan, setting.dataset.training
        torch.manual_seed(plan.seed)
        self.setting, self.seed, self.epochs = setting, plan.seed, stage.epochs
        self.patches = Patches(samples, setting.mpp, plan.patch_px)
        self.steps = math.ceil(self.patches.per_epoch / self.BATCH / team_size())
        self.pace = FINE_TUNING_PACE if stage.origin else 1
        self.detector: Any = (
            load_network(stage.origin, "detector")
            if stage.origin
            else architecture(stage.backbone, pretrained=not plan.random_start)
        )
        self.detector.to(setting.device).to(memory_format=torch.channels_last)
        origin = stage.origin and stage.origin.sha256
        self.identity = digest(samples, plan.model_dump_json(), setting.box_um, origin, self.steps)

    def batches(self, epoch: int, average: nn.Module) -> Iterator[BoxBatch]:
        return self.drawn(self.patches, (self.seed, epoch), self.steps)

    def drawn(self, patches: Patches, seed: tuple[int, int], steps: int) -> Iterator[BoxBatch]:
        device, side_px = self.setting.device, self.setting.box_um / self.setting.mpp
        draw = partial(_draw_batch, patches, self.BATCH, self.varies_stain)
        for drawn in load(draw, seed, steps, self.setting.workers):
            pixels, mitoses, lookalikes, known, scanners = zip(*drawn, strict=True)
            yield BoxBatch(
                torch.stack(pixels).to(device),
                [boxes_around(each.to(device), side_px) for each in mitoses],
                [boxes_around(each.to(device), side_px) for each in lookalikes],
                torch.stack(known).to(device),
                torch.tensor(scanners, device=device),
            )

    @abstractmethod
    def loss(self, batch: BoxBatch) -> torch.Tensor: ...


def _draw_batch(patches: Patches, size: int, varies_stain: bool, rng: np.random.Generator) -> list[Patch]:
    drawn = [patches.draw(rng) for _ in range(size)]
    if varies_stain:
        return [each._replace(pixels=rescan(restain(each.pixels, rng, 0.5), rng)) for each in drawn]
    return drawn
