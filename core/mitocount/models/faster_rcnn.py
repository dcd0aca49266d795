"""torchvision's Faster R-CNN with its default anchors, as Rai et al. (2024) use it."""

from functools import partial

import torch
from torch import nn
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FrozenBatchNorm2d

from mitocount.base.errors import MitocountError
from mitocount.models.backbones import create_resnet, normalised
from mitocount.models.boxes import LEAST_BOX_SCORE, in_full_precision, to_maps, with_pyramid

COCO = "resnet50.coco"
NMS_IOU = 0.1
_PATCH_PX = 512


def share_of_patch(height: int, width: int) -> float:
    """torchvision's numbers of proposals suit the paper's patch. Other sizes get theirs by area."""
    return max(1 / 16, height * width / _PATCH_PX**2)


class FasterRcnn(nn.Module):
    """It never resizes an image, since the pixel size is the model's."""

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        if backbone == COCO:  # those weights were trained with no epsilon
            norm = partial(FrozenBatchNorm2d, eps=0.0)
            features = resnet_fpn_backbone(backbone_name="resnet50", weights=None, norm_layer=norm)
        else:
            features = with_pyramid(create_resnet(backbone, pretrained))
        parts = detection.FasterRCNN(
            features, 2, box_score_thresh=LEAST_BOX_SCORE, box_nms_thresh=NMS_IOU, box_detections_per_img=1000
        )
        self.backbone, self.rpn, self.roi_heads = parts.backbone, parts.rpn, parts.roi_heads
        for part in (self.backbone, self.rpn.head, self.roi_heads.box_predictor):
            part.register_forward_hook(in_full_precision)
        self.requires_grad_(True)
        if backbone == COCO and pretrained:
            self._load_coco()

    def _load_coco(self) -> None:
        try:
            weights = detection.fasterrcnn_resnet50_fpn(weights="COCO_V1", progress=False).state_dict()
        except (OSError, RuntimeError) as error:
            raise MitocountError(
                COCO,
                f"torchvision's COCO weights cannot be fetched ({error})",
                "Check your connection, or start from ImageNet with --backbone resnet50.a1_in1k",
            ) from error
        self.load_state_dict(
            weights | self.roi_heads.box_predictor.state_dict(prefix="roi_heads.box_predictor.")
        )

    def features(self, pixels: torch.Tensor) -> tuple[ImageList, dict[str, torch.Tensor]]:
        images = ImageList(normalised(pixels), [tuple(pixels.shape[1:3])] * len(pixels))
        return images, self.backbone(images.tensors)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        images, features = self.features(pixels)
        most = round(self.rpn.post_nms_top_n() * share_of_patch(*pixels.shape[1:3]))
        proposals = [each[:most] for each in self.rpn(images, features)[0]]
        found = self.roi_heads(features, proposals, images.image_sizes)[0]
        return to_maps([(each["boxes"], each["scores"]) for each in found], pixels)
