"""The fast detector: a small, fully convolutional network."""

import logging
from typing import Any

import numpy as np
import torch
from torch import nn

from mitocount.detection.peaks import STRIDE_PX
from mitocount.models.backbones import create_backbone

_HEAD_CHANNELS = 48
_SHALLOW = ".shallow"

# It warns that the ImageNet classifier goes unused, which is the point.
logging.getLogger("timm").setLevel(logging.ERROR)


class PointNetwork(nn.Module):
    """Maps RGB bytes (N, H, W, 3) to a logit and an x and y offset for each cell (N, 3, H/8, W/8).

    The backbone's stride-16 stage runs at stride 8. That keeps the field of view near the size of a
    training crop, and makes a score depend less on where a figure falls in its cell. A MobileNetV2
    whose name ends in `.shallow` stops halfway through that stage, which nearly halves its time.
    """

    backbone: Any

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        name = backbone.removesuffix(_SHALLOW)
        self.backbone = create_backbone(name, pretrained, features_only=True, out_indices=(3,))
        if hasattr(self.backbone, "blocks"):  # MobileNets would run their later stages for nothing
            self.backbone.blocks = self.backbone.blocks[: self.backbone.feature_info.get("stage")[0]]
            if name != backbone:
                self.backbone.blocks[-1] = nn.Identity()
        convs = [each for each in self.backbone.modules() if isinstance(each, nn.Conv2d)]
        for conv in [each for each in convs if each.stride == (2, 2)][STRIDE_PX.bit_length() - 1 :]:
            conv.stride = (1, 1)
        channels = self.backbone.feature_info.channels()[0] if name == backbone else convs[-1].out_channels
        self.neck = nn.Sequential(
            nn.Conv2d(channels, _HEAD_CHANNELS, 1, bias=False),
            nn.BatchNorm2d(_HEAD_CHANNELS),
            nn.ReLU(),
        )
        self.head = nn.Conv2d(_HEAD_CHANNELS, 3, 3, padding=1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0]))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        scaled = (pixels.permute(0, 3, 1, 2).float() - 160) / 64
        return self.head(self.neck(self.backbone(scaled)[0]))


def run_network(network: nn.Module, pixels: np.ndarray) -> np.ndarray:
    """The maps of a batch, on the network's device, in half precision on a GPU."""
    device = next(network.parameters()).device
    with torch.inference_mode(), torch.autocast(device.type, enabled=device.type == "cuda"):
        return network(torch.from_numpy(pixels).to(device)).float().cpu().numpy()
