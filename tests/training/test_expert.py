from dataclasses import replace

import numpy as np
import pytest
import torch

from mitocount.datasets.dataset import read_dataset
from mitocount.detection.detector import load_detector
from mitocount.models.training_run import TrainingPlan
from mitocount.training.patch_images import MITOSES, Spots
from mitocount.training.run import train_model
from training_support import dataset, draw  # noqa: F401


def test_a_batch_keeps_each_mitosis_with_its_subtype(dataset):  # noqa: F811
    dark, *others = read_dataset(dataset).training
    nowhere = replace(others[0], mitoses_um=np.array([[24.0, 24.0]]), atypical=(0.0,))
    spots = Spots([replace(dark, atypical=(1.0,) * 3), nowhere], 0.5, 32)
    spots.alarms = spots.mitoses[-1:]
    patches, atypical, _ = spots.batch(np.ones(1), np.random.default_rng(0))
    middles, rims = (patches[:MITOSES, part, part, 1].mean((1, 2)) for part in (np.s_[14:18], np.s_[::31]))
    assert np.mean((middles < 0.7 * rims) == atypical) > 0.85


def test_an_expert_is_trained_and_kept_by_fine_tuning(dataset, tmp_path):  # noqa: F811
    stages = {"backbone": "plain", "second_stage": "patch", "second_backbone": "test_resnet"}
    plan = TrainingPlan(**stages, epochs=14, second_epochs=4, expert_epochs=4, random_start=True)
    first = train_model(dataset, plan, "a", tmp_path / "a", torch.device("cpu"), workers=0)
    plan = TrainingPlan(start_from=str(first.folder), epochs=0)
    second = train_model(dataset, plan, "b", tmp_path / "b", torch.device("cpu"), workers=0)
    assert second.config.expert == first.config.expert is not None
    ((peaks, features),) = load_detector(second, "cpu").cascade.described(draw((96, 96), [(40, 56)])[None])
    best = peaks[:, 2].argmax()
    assert peaks[best, :2] == pytest.approx((40, 56), abs=5)
    assert np.isfinite(features[best]).sum() == 128
