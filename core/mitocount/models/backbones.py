"""ImageNet backbones, and the pixels that they expect."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import nn
from torch.nn import functional

from mitocount.base.errors import MitocountError

COARSEST_STRIDE_PX = 32


@contextmanager
def hushed() -> Iterator[None]:
    """Without the libraries' advice, which is meant for their own users."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def create_backbone(name: str, pretrained: bool, **options: Any) -> nn.Module:
    try:
        with hushed():
            return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise MitocountError(
            name, f"timm cannot load it ({error})", "Check its name and your connection"
        ) from error


def create_resnet(name: str, pretrained: bool) -> Any:
    resnet = create_backbone(name, pretrained, num_classes=0)
    if not isinstance(resnet, timm.models.ResNet):
        raise MitocountError(name, "this detector needs a ResNet", "Name one, such as resnet18.a1_in1k")
    return resnet


def resnet_channels(resnet: Any) -> list[int]:
    """Of its four stages."""
    return [each["num_chs"] for each in resnet.feature_info[1:]]


def normalised(
    pixels: torch.Tensor,
    mean: Sequence[float] = IMAGENET_DEFAULT_MEAN,
    deviation: Sequence[float] = IMAGENET_DEFAULT_STD,
) -> torch.Tensor:
    """RGB bytes (N, H, W, 3) as (N, 3, H, W), widened with white to what a feature pyramid can halve."""
    height, width = (-side % COARSEST_STRIDE_PX for side in pixels.shape[1:3])
    shares = functional.pad(pixels, (0, 0, 0, width, 0, height), value=255) / 255
    return ((shares - shares.new_tensor(mean)) / shares.new_tensor(deviation)).permute(0, 3, 1, 2)
