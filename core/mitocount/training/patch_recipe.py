"""The recipe of the patch judge: mitoses against look-alikes and the detector's false alarms."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mitocount.base.errors import MitocountError
from mitocount.datasets.dataset import digest
from mitocount.datasets.marks import near
from mitocount.detection.cascade import Cascade
from mitocount.evaluation.validation import RIM_UM, detect_samples
from mitocount.models.architectures import load_network
from mitocount.models.patch_judge import PatchJudge
from mitocount.models.peaks import Network
from mitocount.training.augment import Spot, cut_at, rescan, restain
from mitocount.training.box_recipe import Setting
from mitocount.training.loading import load
from mitocount.training.loop import FINE_TUNING_PACE, annealed
from mitocount.training.plan import StagePlan
from mitocount.training.team import team_size

PATCH_PX = 40
_MITOSES, _LOOKALIKES, _ALARMS = 28, 12, 24  # in a batch
_FAINTEST, _LEAST_ODDS = 0.001, 0.03
_RIM_PX = 4  # cut off after the changes that would show at an edge
_CLEAR_UM = 9  # of a mitosis, or an alarm may be its other half


class PatchRecipe:
    validation_loss: Callable[[], float] | None = None

    def __init__(self, setting: Setting, stage: StagePlan) -> None:
        plan, samples = setting.plan, setting.dataset.training
        torch.manual_seed(plan.seed)
        self.setting, self.seed, self.epochs = setting, plan.seed, stage.epochs
        self.mitoses = [(sample, point) for sample in samples for point in sample.mitoses_um]
        self.lookalikes = [(sample, point) for sample in samples for point in sample.lookalikes_um]
        self.alarms: list[Spot] = []
        self.steps = math.ceil(len(self.mitoses) / _MITOSES / team_size())
        self.network: nn.Module = (
            load_network(stage.origin, "judge")
            if stage.origin
            else PatchJudge(stage.backbone, pretrained=not plan.random_start)
        )
        self.network.to(setting.device).to(memory_format=torch.channels_last)
        rate = 6e-4 * (FINE_TUNING_PACE if stage.origin else 1)
        self.optimizer, self.schedule = annealed(self.network, rate, self.epochs * self.steps)
        self.identity = digest(
            samples, plan.model_dump_json(), stage.origin and stage.origin.sha256, self.steps
        )

    def gather_alarms(self, detector: Network) -> None:
        """Call it before training. Faint alarms count too, as such nuclei get through in new tissue."""
        samples, scores = [each for each in self.setting.dataset.training if each.has_negatives], []
        for sample, peaks, hits in detect_samples(Cascade(detector, _FAINTEST), samples, self.setting.mpp):
            is_whole = ((peaks[:, :2] > RIM_UM) & (peaks[:, :2] < sample.size_um - RIM_UM)).all(1)
            for x, y, score in peaks[~hits & is_whole & ~near(peaks[:, :2], sample.mitoses_um, _CLEAR_UM)]:
                self.alarms.append((sample, np.array([x, y])))
                scores.append(score + _LEAST_ODDS)
        if not (self.alarms or self.lookalikes):
            raise MitocountError(
                "--second-stage", "the detector makes no false alarm on the training images", "Choose none"
            )
        # Kept with the optimiser, so that a resumed run draws the same alarms.
        self.optimizer.param_groups[0]["odds"] = torch.tensor(scores, dtype=torch.float64)

    def batches(self, epoch: int, average: nn.Module) -> Iterator[list[torch.Tensor]]:
        odds = self.optimizer.param_groups[0]["odds"].cpu().numpy()
        draw = partial(
            _draw_batch, self.mitoses, self.lookalikes, self.alarms, odds / odds.sum(), self.setting.mpp
        )
        return load(draw, (self.seed, epoch), self.steps, self.setting.workers)

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels, alarms = batch
        logits = self.network(pixels.to(self.setting.device)).float().flatten()
        # An alarm that still fools the judge is drawn more often from the next epoch on.
        odds = self.optimizer.param_groups[0]["odds"]
        odds[alarms] = (
            odds[alarms] + _LEAST_ODDS + logits[len(logits) - len(alarms) :].detach().sigmoid().cpu()
        ) / 2
        is_mitosis = torch.arange(len(logits), device=logits.device) < _MITOSES
        return functional.binary_cross_entropy_with_logits(logits, is_mitosis.float())


def _draw_batch(
    mitoses: list[Spot],
    lookalikes: list[Spot],
    alarms: list[Spot],
    odds: np.ndarray,
    mpp: float,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Patches, with the mitoses first and the alarms last, and which alarms those are."""
    count = min(_LOOKALIKES, len(lookalikes)) if alarms else _LOOKALIKES + _ALARMS
    drawn = rng.choice(len(alarms), _LOOKALIKES + _ALARMS - count, p=odds) if alarms else np.empty(0, int)
    spots = [
        *(mitoses[index] for index in rng.integers(len(mitoses), size=_MITOSES)),
        *(lookalikes[index] for index in rng.integers(len(lookalikes), size=count)),
        *(alarms[index] for index in drawn),
    ]
    return [np.stack([_patch(spot, mpp, rng) for spot in spots]), drawn]


def _patch(spot: Spot, mpp: float, rng: np.random.Generator) -> np.ndarray:
    size = np.full(2, PATCH_PX + 2 * _RIM_PX)
    pixels = cut_at(spot, size / 2 + rng.normal(0, 0.8 / mpp, 2), size, mpp, rng).pixels
    return rescan(restain(pixels, rng), rng)[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX]
