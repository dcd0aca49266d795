"""The recipe of the patch judge: mitoses against look-alikes and the detector's false alarms."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mitocount.base.errors import MitocountError
from mitocount.datasets.dataset import Dataset, digest
from mitocount.datasets.marks import near
from mitocount.detection.cascade import Cascade
from mitocount.evaluation.validation import RIM_UM, detect_samples
from mitocount.models.architectures import load_network
from mitocount.models.patch_judge import PATCH_PX, PatchJudge
from mitocount.models.peaks import Network
from mitocount.training.box_recipe import Setting
from mitocount.training.fast_recipe import MPP
from mitocount.training.loading import load
from mitocount.training.loop import FINE_TUNING_PACE, annealed
from mitocount.training.patch_images import MITOSES, Spots
from mitocount.training.plan import StagePlan
from mitocount.training.team import team_size

_FAINTEST = 0.004
_LEAST_ODDS, _MOST_ODDS = 0.03, 0.7  # an alarm that stays above the latter may be an unmarked mitosis
_CLEAR_UM = 9  # of a mitosis, or an alarm may be its other half
_SUBTYPE_WEIGHT = 0.25


class PatchRecipe:
    validation_loss: Callable[[], float] | None = None

    def __init__(self, setting: Setting, stage: StagePlan) -> None:
        plan, samples = setting.plan, setting.dataset.training
        self.setting, self.seed, self.epochs = setting, plan.seed, stage.epochs
        torch.manual_seed(self.seed)
        self.spots = Spots(samples, setting.mpp, PATCH_PX)
        self.steps = math.ceil(len(self.spots.mitoses) / MITOSES / team_size())
        self.network: nn.Module = (
            load_network(stage.origin, "judge")
            if stage.origin
            else PatchJudge(stage.backbone, pretrained=not plan.random_start)
        )
        self.network.to(setting.device).to(memory_format=torch.channels_last)
        rate = 8e-4 * (FINE_TUNING_PACE if stage.origin else 1)
        self.optimizer, self.schedule = annealed(self.network, rate, self.epochs * self.steps)
        self.identity = digest(
            samples, stage[:4], plan.seed, stage.origin and stage.origin.sha256, self.steps
        )
        # The two subtypes weigh the same, though one mitosis in five is atypical.
        self._rarity = (1 + np.sum(self.spots.atypical == 0)) / (1 + np.sum(self.spots.atypical == 1))

    def gather_alarms(self, detector: Network) -> None:
        """Call it before training. Faint alarms count too, as such nuclei get through in new tissue."""
        samples, scores = [each for each in self.setting.dataset.training if each.has_negatives], []
        mpp, alarms = self.setting.mpp, self.spots.alarms
        for sample, peaks, hits in detect_samples(Cascade(detector, _FAINTEST), samples, mpp):
            is_whole = ((peaks[:, :2] > RIM_UM) & (peaks[:, :2] < sample.size_um - RIM_UM)).all(1)
            kept = peaks[~hits & is_whole & ~near(peaks[:, :2], sample.mitoses_um, _CLEAR_UM)]
            alarms += [(sample, xy) for xy in kept[:, :2]]
            scores += kept[:, 2].tolist()
        if not (alarms or self.spots.lookalikes):
            raise MitocountError(
                "--second-stage", "the detector makes no false alarm on the training images", "Choose none"
            )
        # Kept with the optimiser, so that a resumed run draws the same alarms.
        self.optimizer.param_groups[0]["odds"] = torch.tensor(scores, dtype=torch.float64) + _LEAST_ODDS

    def batches(self, epoch: int, average: nn.Module) -> Iterator[list[torch.Tensor]]:
        odds = self.optimizer.param_groups[0]["odds"].cpu().numpy().clip(max=_MOST_ODDS)
        draw = partial(self.spots.batch, odds / odds.sum())
        return load(draw, (self.seed, epoch), self.steps, self.setting.workers)

    def loss(self, batch: list[torch.Tensor]) -> torch.Tensor:
        pixels, atypical, alarms = batch
        logits, kinds = self.network(pixels.to(self.setting.device)).float()[:, :2, 0, 0].T
        # An alarm that still fools the network is drawn more often from the next epoch on.
        odds = self.optimizer.param_groups[0]["odds"]
        odds[alarms] = (
            odds[alarms] + _LEAST_ODDS + logits[len(logits) - len(alarms) :].detach().sigmoid().cpu()
        ) / 2
        is_mitosis = torch.arange(len(logits), device=logits.device) < MITOSES
        atypical = atypical.to(logits.device)
        weights = (atypical == 0) + self._rarity * (atypical == 1)
        subtype = functional.binary_cross_entropy_with_logits(kinds[:MITOSES], atypical.nan_to_num(), weights)
        return (
            functional.binary_cross_entropy_with_logits(logits, is_mitosis.float())
            + _SUBTYPE_WEIGHT * subtype
        )


def judging_examples(dataset: Dataset) -> list[np.ndarray]:
    """Batches that show the range of a judge's activations. Whole images would average its features away."""
    spots, rng = Spots(dataset.training, MPP, PATCH_PX), np.random.default_rng(0)
    spots.alarms = [
        (each, rng.random(2) * each.size_um) for each in rng.choice(np.array(dataset.training), 64)
    ]
    return [spots.batch(np.full(64, 1 / 64), rng)[0] for _ in range(4)]
