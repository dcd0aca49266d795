"""The FCOS of the MIDOG 2025 reference: torchvision's, on all four stages of a ResNet."""

import torch
from torch import nn
from torchvision.models.detection import FCOS
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import nms

from mitocount.models.backbones import create_resnet, normalised
from mitocount.models.boxes import in_full_precision, to_maps, with_pyramid

_ANCHORS_PX = (8, 16, 32, 64, 128)
_LEAST_SCORE = 0.2
_NMS_IOU, _MERGING_IOU = 0.6, 0.3  # the authors thin their boxes in the network, and again after it


class Fcos(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.model = FCOS(
            with_pyramid(create_resnet(backbone, False)),
            2,
            anchor_generator=AnchorGenerator([(side,) for side in _ANCHORS_PX], [(1.0,)] * len(_ANCHORS_PX)),
            score_thresh=_LEAST_SCORE,
            nms_thresh=_NMS_IOU,
            detections_per_img=300,
        )
        for part in (self.model.backbone, self.model.head):
            part.register_forward_hook(in_full_precision)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """torchvision's own forward would resize the image."""
        images = ImageList(normalised(pixels), [tuple(pixels.shape[1:3])] * len(pixels))
        levels = list(self.model.backbone(images.tensors).values())
        cells = [level.shape[2] * level.shape[3] for level in levels]
        outputs = {key: list(each.split(cells, 1)) for key, each in self.model.head(levels).items()}
        anchors = [list(each.split(cells)) for each in self.model.anchor_generator(images, levels)]
        found = self.model.postprocess_detections(outputs, anchors, images.image_sizes)
        kept = [nms(each["boxes"], each["scores"], _MERGING_IOU) for each in found]
        return to_maps([(f["boxes"][k], f["scores"][k]) for f, k in zip(found, kept, strict=True)], pixels)
