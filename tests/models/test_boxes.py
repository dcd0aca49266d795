import numpy as np
import pytest
import torch
from torchvision.models import detection

from mitocount.models.architectures import ARCHITECTURES
from mitocount.models.boxes import boxes_around, to_maps
from mitocount.models.faster_rcnn import COCO, FasterRcnn
from mitocount.models.peaks import find_peaks
from mitocount.models.retinanet import moved, moves_to


def test_boxes_come_out_of_the_maps_as_their_centres():
    centres = torch.tensor([[10.5, 60.25], [90, 7], [11, 61], [-5, 20], [500, 20]])
    scores = torch.tensor([0.9, 1, 0.5, 0.9, 0.9])
    maps = to_maps([(boxes_around(centres, 32), scores)], torch.zeros(1, 70, 100, 3))
    assert find_peaks(maps[0].numpy(), 0.01) == pytest.approx(
        np.array([[90, 7, 1], [10.5, 60.25, 0.9]]), abs=1e-4
    )


def test_a_move_has_y_before_x_as_in_the_published_weights():
    anchor, box = torch.tensor([[0.0, 0, 40, 40]]), torch.tensor([[8.0, 0, 48, 40]])
    assert moves_to(anchor, box)[0].tolist() == pytest.approx([0, 2, 0, 0])
    other = torch.tensor([[3.0, 9, 30, 70]])
    assert torch.allclose(moved(anchor, moves_to(anchor, other)), other)


@pytest.mark.parametrize("name", ["faster-rcnn", "retinanet", "fcos", "kongnet"])
def test_every_detector_maps_images_of_any_size(name):
    network = ARCHITECTURES[name]("test_efficientnet" if name == "kongnet" else "test_resnet").eval()
    with torch.inference_mode():
        maps = network(torch.full((2, 41, 70, 3), 200, dtype=torch.uint8))
    assert maps.shape == (2, 3, 6, 9) and maps.isfinite().all() and maps[:, 1:].abs().max() <= 0.5


def test_torchvisions_coco_network_fits_but_for_its_last_layer(monkeypatch):
    coco = detection.fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None)
    monkeypatch.setattr(detection, "fasterrcnn_resnet50_fpn", lambda **_: coco)
    ours = FasterRcnn(COCO, pretrained=True)
    assert torch.equal(ours.roi_heads.box_head.fc7.weight, coco.roi_heads.box_head.fc7.weight)
    assert ours.roi_heads.box_predictor.cls_score.out_features == 2
    assert all(each.requires_grad for each in ours.parameters())
