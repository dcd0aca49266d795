"""The MIDOG 2021 reference's recipe: a RetinaNet whose encoder learns to hide which scanner it sees."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, box_iou, sigmoid_focal_loss

from mitocount.models.retinanet import RetinaNet, moves_to
from mitocount.training.box_images import NO_SCANNER
from mitocount.training.box_recipe import BoxBatch, BoxRecipe, Setting, is_known
from mitocount.training.plan import StagePlan

_RATE = 5e-4
_HIT_IOU, _MISS_IOU = 0.5, 0.4
_SCANNER_WEIGHT = 0.1


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: torch.Tensor, strength: float) -> torch.Tensor:
        context.strength = strength
        return features.view_as(features)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return -context.strength * gradients[0], None


class ScannerClassifier(nn.Module):
    """It learns to tell the scanners apart. What comes before it gets the opposite gradient."""

    def __init__(self, channels: int, scanners: int) -> None:
        super().__init__()
        widths = (channels, channels, channels // 2, channels // 4)
        self.layers = nn.Sequential(
            *(nn.Sequential(Conv2dNormActivation(*pair), nn.Dropout()) for pair in pairwise(widths)),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(widths[-1], scanners, bias=False),
        )

    def forward(self, features: torch.Tensor, strength: float) -> torch.Tensor:
        return self.layers(_Reversal.apply(features, strength))


class RetinaNetRecipe(BoxRecipe):
    BATCH = 8
    varies_stain = True

    def __init__(self, setting: Setting, stage: StagePlan) -> None:
        super().__init__(setting, stage, RetinaNet)
        scanners = len(self.patches.scanners)
        self.adversary = ScannerClassifier(self.detector.deepest_channels, scanners) if scanners > 1 else None
        self.network = nn.ModuleList(filter(None, (self.detector, self.adversary))).to(setting.device)
        self.optimizer = torch.optim.AdamW(self.network.parameters())
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimizer, _RATE * self.pace, self.epochs * self.steps + 4, pct_start=0.3
        )

    def loss(self, batch: BoxBatch) -> torch.Tensor:
        anchors, logits, moves, deepest = self.detector.predict(batch.pixels)
        total, hits = logits.new_zeros(()), 0
        for logit, move, boxes, known in zip(logits, moves, batch.mitoses, batch.known, strict=True):
            # With an empty box first, which overlaps nothing, an image needs no mitosis.
            boxes = torch.cat([boxes.new_zeros(1, 4), boxes])
            overlap, nearest = box_iou(anchors, boxes).max(1)
            hit = overlap > _HIT_IOU
            taught = hit | ((overlap < _MISS_IOU) & is_known(known, anchors))
            wanted = torch.stack([hit, torch.zeros_like(hit)], 1).float()
            total = total + sigmoid_focal_loss(logit[taught], wanted[taught], reduction="sum")
            astray = moves_to(anchors[hit], boxes[nearest[hit]])
            total = total + functional.smooth_l1_loss(move[hit], astray, reduction="sum") / 4
            hits += int(hit.sum())
        return total / max(1, hits) + _SCANNER_WEIGHT * self.scanner_loss(deepest, batch.scanners)

    def scanner_loss(self, features: torch.Tensor, scanners: torch.Tensor) -> torch.Tensor:
        if self.adversary is None or (scanners == NO_SCANNER).all():
            return features.new_zeros(())
        # It sets in slowly, as the classifier's first gradients are noise (Ganin and Lempitsky 2015).
        strength = math.tanh(5 * (self.schedule.last_epoch + 1) / (self.epochs * self.steps))
        return functional.cross_entropy(self.adversary(features, strength), scanners, ignore_index=NO_SCANNER)
