"""The fast detector: a small, fully convolutional network."""

from typing import Any

import numpy as np
import torch
from torch import nn

from mitocount.models.backbones import create_backbone
from mitocount.models.peaks import STRIDE_PX

PLAIN = "plain"
_HEAD_CHANNELS = 48
_SHALLOW = ".shallow"


class PointNetwork(nn.Module):
    """Maps RGB bytes (N, H, W, 3) to a logit and an x and y offset for each cell (N, 3, H/8, W/8).

    The backbone is `plain`, or a timm name.
    """

    backbone: Any

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone, channels = _plain() if backbone == PLAIN else _from_timm(backbone, pretrained)
        self.neck = layer(channels, _HEAD_CHANNELS, 1)
        self.head = nn.Conv2d(_HEAD_CHANNELS, 3, 3, padding=1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0]))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features = self.backbone(centred(pixels))
        return self.head(self.neck(features[0] if isinstance(features, list) else features))


def centred(pixels: torch.Tensor) -> torch.Tensor:
    return (pixels.permute(0, 3, 1, 2).float() - 160) / 64


def layer(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(before, after, side, stride, (side - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after), nn.ReLU())


class _Residual(nn.Sequential):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + super().forward(features)


def _plain() -> tuple[nn.Module, int]:
    """Dense convolutions, which a CPU runs in 8 bits several times faster than a MobileNet's thin ones."""
    stem = layer(3, 32, 6, 4), layer(32, 32), layer(32, 64, stride=2)
    return nn.Sequential(*stem, *(_Residual(layer(64, 64)) for _ in range(3))), 64


def _from_timm(backbone: str, pretrained: bool) -> tuple[nn.Module, int]:
    """Its stride-16 stage runs at stride 8.

    That keeps the field of view near the size of a training crop, and makes a score depend less on where
    a figure falls in its cell. A MobileNetV2 whose name ends in `.shallow` stops halfway through that stage.
    """
    name = backbone.removesuffix(_SHALLOW)
    network: Any = create_backbone(name, pretrained, features_only=True, out_indices=(3,))
    if hasattr(network, "blocks"):  # MobileNets would run their later stages for nothing
        network.blocks = network.blocks[: network.feature_info.get("stage")[0]]
        if name != backbone:
            network.blocks[-1] = nn.Identity()
    convs = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    for conv in [each for each in convs if each.stride == (2, 2)][STRIDE_PX.bit_length() - 1 :]:
        conv.stride = (1, 1)
    return network, network.feature_info.channels()[0] if name == backbone else convs[-1].out_channels


def run_network(network: nn.Module, pixels: np.ndarray) -> np.ndarray:
    """The maps of a batch, on the network's device, in half precision on a GPU."""
    device = next(network.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, enabled=device.type == "cuda"):
        return network(torch.from_numpy(pixels).to(device)).float().cpu().numpy()
