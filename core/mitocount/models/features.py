"""Rai et al.'s second stage: a logistic regression on the features of an ImageNet network."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from mitocount.models.backbones import create_backbone, normalised

PATCH_UM = 16
_SIDE_PX = 64  # the patch at 40×


class FeatureJudge(nn.Module):
    """Gives one cell for each patch."""

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        network: Any = create_backbone(backbone, pretrained, num_classes=0)
        self.backbone, self.regression = network, nn.Linear(network.head_hidden_size, 1)

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.backbone(functional.interpolate(normalised(pixels), _SIDE_PX, mode="bilinear"))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.regression(self.features(pixels))[..., None, None]
