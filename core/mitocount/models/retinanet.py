"""The RetinaNet of the MIDOG 2021 reference, which Stathonikos et al. (2024) use.

Its layers have the names that the published weights give them.
"""

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import nms

from mitocount.models.backbones import create_resnet, normalised, resnet_channels
from mitocount.models.boxes import LEAST_BOX_SCORE, boxes_around, to_maps

_MEAN, _DEVIATION = (0.7481, 0.5692, 0.7225), (0.1759, 0.2284, 0.1792)
_CHANNELS, _CLASSES = 128, 2
_STRIDES_PX = (8, 16, 32)
_ANCHOR_STRIDES = (0.8, 1.6, 2.4, 3.2, 4.0)  # the sides of a cell's square anchors
_SHIFT_UNIT, _GROWTH_UNIT = 0.1, 0.2
_NMS_IOU = 0.4
_MOST_BOXES = 5000


def _head(outputs: int, bias: float) -> nn.Sequential:
    last = nn.Conv2d(_CHANNELS, outputs * len(_ANCHOR_STRIDES), 3, padding=1)
    nn.init.zeros_(last.weight)
    last.bias = nn.Parameter(torch.full((last.out_channels,), bias))
    return nn.Sequential(*(nn.Sequential(_smoother(), nn.ReLU()) for _ in range(3)), last)


def _smoother() -> nn.Conv2d:
    conv = nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1)
    nn.init.kaiming_normal_(conv.weight)
    return conv


class RetinaNet(nn.Module):
    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        resnet = create_resnet(backbone, pretrained)
        *_, fine, middle, self.deepest_channels = resnet_channels(resnet)
        self.encoder = nn.Sequential(*list(resnet.children())[:8])
        self.c5top5 = nn.Conv2d(self.deepest_channels, _CHANNELS, 1)
        self.merges = nn.ModuleList(
            nn.ModuleDict({"conv_lat": nn.Conv2d(channels, _CHANNELS, 1)}) for channels in (middle, fine)
        )
        self.smoothers = nn.ModuleList(_smoother() for _ in _STRIDES_PX)
        self.classifier, self.box_regressor = _head(_CLASSES, -4.0), _head(4, 0.0)

    def predict(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """The anchors' boxes, each image's logits and moves for them, and the encoder's last features."""
        fine = self.encoder[:6](normalised(pixels, _MEAN, _DEVIATION))
        middle = self.encoder[6](fine)
        deepest = self.encoder[7](middle)
        levels = [self.c5top5(deepest)]
        for merge, features in zip(self.merges, (middle, fine), strict=True):
            lateral = merge.get_submodule("conv_lat")(features)
            levels.insert(0, lateral + functional.interpolate(levels[0], scale_factor=2))
        levels = [smooth(level) for smooth, level in zip(self.smoothers, levels, strict=True)]
        logits, moves = (
            torch.cat(
                [head(level).permute(0, 2, 3, 1).reshape(len(pixels), -1, width) for level in levels], 1
            )
            for head, width in ((self.classifier, _CLASSES), (self.box_regressor, 4))
        )
        anchors = torch.cat([_anchors(*each) for each in zip(levels, _STRIDES_PX, strict=True)])
        return anchors, logits.float(), moves.float(), deepest

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        anchors, logits, moves, _ = self.predict(pixels)
        found = []
        # As in the reference, the higher of the two classes is the score.
        for scores, move in zip(logits.amax(-1).sigmoid(), moves, strict=True):
            best = scores.argsort(descending=True)[: min(_MOST_BOXES, int((scores >= LEAST_BOX_SCORE).sum()))]
            boxes = moved(anchors[best], move[best])
            kept = nms(boxes, scores[best], _NMS_IOU)
            found.append((boxes[kept], scores[best[kept]]))
        return to_maps(found, pixels)


def _anchors(level: torch.Tensor, stride_px: int) -> torch.Tensor:
    rows, columns = (torch.arange(side, device=level.device) + 0.5 for side in level.shape[2:])
    centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).reshape(-1, 1, 2)
    return boxes_around(centres, centres.new_tensor(_ANCHOR_STRIDES)[:, None]).reshape(-1, 4) * stride_px


def moved(anchors: torch.Tensor, moves: torch.Tensor) -> torch.Tensor:
    """A move is a shift and a growth, each with y before x."""
    sides = anchors[:, 2:] - anchors[:, :2]
    centres = anchors[:, :2] + sides * (0.5 + _SHIFT_UNIT * moves[:, [1, 0]])
    return boxes_around(centres, sides * (_GROWTH_UNIT * moves[:, [3, 2]]).clamp(max=4).exp())


def moves_to(anchors: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    sides, wanted = anchors[:, 2:] - anchors[:, :2], boxes[:, 2:] - boxes[:, :2]
    shift = (boxes[:, :2] + wanted / 2 - anchors[:, :2]) / sides - 0.5
    return torch.cat([shift / _SHIFT_UNIT, (wanted / sides).log() / _GROWTH_UNIT], 1)[:, [1, 0, 3, 2]]
