"""KongNet's mitosis detector: an EfficientNetV2 under a U-Net decoder, which gives a logit for each pixel.

Its layers have the names that the published weights give them.
"""

from collections import OrderedDict
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from mitocount.models.backbones import create_backbone, normalised
from mitocount.models.boxes import cells_of
from mitocount.models.peaks import STRIDE_PX

_DECODER_CHANNELS = (256, 128, 64, 32, 16)
_SQUEEZE = 16

_conv = partial(Conv2dNormActivation, activation_layer=nn.SiLU)


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class _Attention(nn.Module):
    """Squeeze and excitation, over channels and over space."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        few = channels // _SQUEEZE
        self.cSE = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(channels, few, 1), nn.ReLU(), nn.Conv2d(few, channels, 1)
        )
        self.sSE = nn.Sequential(nn.Conv2d(channels, 1, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features * (self.cSE(features).sigmoid() + self.sSE(features).sigmoid())


class _Doubling(nn.Module):
    def __init__(self, channels: int, skipped: int, outputs: int) -> None:
        super().__init__()
        self.up = _named(
            conv1=_conv(channels, 4 * channels, 1),
            shuffle=nn.PixelShuffle(2),
            conv2=_conv(channels, channels),
        )
        self.attention1 = _named(attention=_Attention(channels + skipped))
        self.conv1, self.conv2 = _conv(channels + skipped, outputs), _conv(outputs, outputs)
        self.attention2 = _named(attention=_Attention(outputs))

    def forward(self, features: torch.Tensor, skip: torch.Tensor | None) -> torch.Tensor:
        features = self.up(features)
        if skip is not None:
            features = self.attention1(torch.cat([features, skip], 1))
        return self.attention2(self.conv2(self.conv1(features)))


class _Decoder(nn.Module):
    def __init__(self, encoder_channels: list[int]) -> None:
        super().__init__()
        deepest, *skipped = reversed(encoder_channels)
        self.center = _named(attention=_named(attention=_Attention(deepest)))
        self.blocks = nn.ModuleList(
            map(_Doubling, (deepest, *_DECODER_CHANNELS), (*skipped, 0), _DECODER_CHANNELS)
        )

    def forward(self, stages: list[torch.Tensor]) -> torch.Tensor:
        deepest, *skips = reversed(stages)
        features = self.center(deepest)
        for block, skip in zip(self.blocks, (*skips, None), strict=True):
            features = block(features, skip)
        return features


class KongNet(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        encoder: Any = create_backbone(backbone, False, features_only=True)
        self.encoder = _named(model=encoder)
        self.decoders = nn.Sequential(_Decoder(encoder.feature_info.channels()))
        self.heads = nn.Sequential(nn.Sequential(nn.Conv2d(_DECODER_CHANNELS[-1], 1, 1)))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """Each cell holds its highest pixel."""
        logits = self.heads(self.decoders(self.encoder(normalised(pixels)))).float()
        highest, index = functional.max_pool2d(logits, STRIDE_PX, return_indices=True)
        places = torch.cat([index % logits.shape[3], index // logits.shape[3]], 1)
        rows, columns = cells_of(pixels)
        return torch.cat([highest, (places % STRIDE_PX + 0.5) / STRIDE_PX - 0.5], 1)[:, :, :rows, :columns]
