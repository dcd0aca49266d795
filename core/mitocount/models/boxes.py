"""Boxes as the maps that every detector gives, so that all share one path from pixels to figures."""

from collections.abc import Sequence

import torch
from torch import nn
from torchvision.models.detection.backbone_utils import BackboneWithFPN

from mitocount.models.backbones import resnet_channels
from mitocount.models.peaks import STRIDE_PX

LEAST_BOX_SCORE = 0.01
PYRAMID_CHANNELS = 256
_NOTHING = -100.0  # a logit whose score is 0

Found = tuple[torch.Tensor, torch.Tensor]  # boxes as left, top, right and bottom, and their scores


def centres_of(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def boxes_around(centres: torch.Tensor, side: float | torch.Tensor) -> torch.Tensor:
    return torch.cat([centres - side / 2, centres + side / 2], -1)


def cells_of(pixels: torch.Tensor) -> tuple[int, int]:
    """The rows and columns of a batch's maps."""
    return -(-pixels.shape[1] // STRIDE_PX), -(-pixels.shape[2] // STRIDE_PX)


def to_maps(found: Sequence[Found], pixels: torch.Tensor) -> torch.Tensor:
    """Each cell holds the best box whose centre lies in it."""
    rows, columns = cells_of(pixels)
    maps = torch.zeros(len(found), 3, rows, columns)
    maps[:, 0] = _NOTHING
    for image, (boxes, scores) in zip(maps.numpy(), found, strict=True):
        places, logits = centres_of(boxes.float()) / STRIDE_PX, scores.double().logit(1e-7)
        for logit, (x, y) in sorted(zip(logits.tolist(), places.tolist(), strict=True)):
            if 0 <= x < columns and 0 <= y < rows:
                image[:, int(y), int(x)] = logit, x % 1 - 0.5, y % 1 - 0.5
    return maps


def with_pyramid(resnet: nn.Module) -> BackboneWithFPN:
    """Features at strides 4 to 64, under torchvision's names."""
    stages = {f"layer{index + 1}": str(index) for index in range(4)}
    return BackboneWithFPN(resnet, stages, resnet_channels(resnet), PYRAMID_CHANNELS)


def in_full_precision(head: nn.Module, inputs: object, outputs: object) -> object:
    """A forward hook. torchvision places boxes in its heads' precision, and bfloat16 is off by pixels."""
    if isinstance(outputs, torch.Tensor):
        return outputs.float()
    if isinstance(outputs, dict):
        return {key: in_full_precision(head, inputs, each) for key, each in outputs.items()}
    assert isinstance(outputs, list | tuple)
    return [in_full_precision(head, inputs, each) for each in outputs]
