"""Rai et al.'s recipe: Faster R-CNN, SGD at 0.01, batches of 4, and the epoch of lowest validation loss."""

import math

import torch
from torch import nn
from torchvision.models.detection.rpn import concat_box_prediction_layers

from mitocount.models.faster_rcnn import FasterRcnn, share_of_patch
from mitocount.training.box_images import Patches
from mitocount.training.box_recipe import BoxBatch, BoxRecipe, Setting, is_known
from mitocount.training.plan import StagePlan

_RATE, _MOMENTUM = 0.01, 0.9
_WARM_UP_STEPS = 100  # the paper names none, but new heads can diverge without
_LEAST_REGIONS = 64
_IGNORED = -1


class RcnnRecipe(BoxRecipe):
    BATCH = 4
    varies_stain = False

    def __init__(self, setting: Setting, stage: StagePlan) -> None:
        super().__init__(setting, stage, FasterRcnn)
        self.network = self.detector
        self.optimizer = torch.optim.SGD(self.network.parameters(), _RATE * self.pace, _MOMENTUM)
        warm_up = min(_WARM_UP_STEPS, math.ceil(self.epochs * self.steps / 5))
        self.schedule = torch.optim.lr_scheduler.LinearLR(self.optimizer, 0.01, total_iters=warm_up)
        side_px = setting.plan.patch_px
        self.held_out = Patches([s for s in setting.dataset.validation if s.complete], setting.mpp, side_px)
        self.validation_loss = self._validation_loss
        share = min(1, share_of_patch(side_px, side_px))
        sampler = self.detector.roi_heads.fg_bg_sampler
        sampler.batch_size_per_image = max(_LEAST_REGIONS, round(sampler.batch_size_per_image * share))
        self.most_proposals = round(self.detector.rpn.train().post_nms_top_n() * share)

    def loss(self, batch: BoxBatch) -> torch.Tensor:
        """torchvision's four losses, weighed equally, less every negative that nobody vouched for."""
        rpn, heads = self.detector.rpn, self.detector.roi_heads
        images, features = self.detector.features(batch.pixels)
        levels = list(features.values())
        targets = [
            {"boxes": each, "labels": each.new_ones(len(each), dtype=torch.long)} for each in batch.mitoses
        ]

        anchors, (objectness, moves) = rpn.anchor_generator(images, levels), rpn.head(levels)
        counts = [each[0].numel() for each in objectness]
        objectness, moves = concat_box_prediction_layers(objectness, moves)
        labels, matched = rpn.assign_targets_to_anchors(anchors, targets)
        for label, known, boxes in zip(labels, batch.known, anchors, strict=True):
            label[(label == 0) & ~is_known(known, boxes)] = _IGNORED
        if all((label == _IGNORED).all() for label in labels):
            return 0 * objectness.sum()
        losses = list(rpn.compute_loss(objectness, moves, labels, rpn.box_coder.encode(matched, anchors)))

        proposals = rpn.box_coder.decode(moves.detach(), anchors).view(len(anchors), -1, 4)
        proposals = rpn.filter_proposals(proposals, objectness, images.image_sizes, counts)[0]
        proposals = [
            torch.cat([boxes[is_known(known, boxes)][: self.most_proposals], lookalikes])
            for boxes, known, lookalikes in zip(proposals, batch.known, batch.lookalikes, strict=True)
        ]
        if any(map(len, proposals + batch.mitoses)):
            losses += heads(features, proposals, images.image_sizes, targets)[1].values()
        return torch.stack(losses).sum()

    def _validation_loss(self) -> float:
        """On the same patches and the same sampled regions in every epoch."""
        for module in self.network.modules():  # only in training mode does torchvision give losses
            module.training = not isinstance(module, nn.BatchNorm2d)
        steps = math.ceil(self.held_out.per_epoch / self.BATCH)
        torch.manual_seed(self.seed)
        with torch.no_grad():
            return sum(float(self.loss(each)) for each in self.drawn(self.held_out, (0, 0), steps)) / steps
