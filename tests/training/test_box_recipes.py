# ruff: noqa: F811
from dataclasses import replace

import numpy as np
import pytest
import torch

from mitocount.datasets.dataset import read_dataset
from mitocount.models.training_run import TrainingPlan
from mitocount.training.box_images import Patches
from mitocount.training.box_recipe import Setting
from mitocount.training.plan import StagePlan
from mitocount.training.rcnn_recipe import RcnnRecipe
from mitocount.training.retinanet_recipe import RetinaNetRecipe, ScannerClassifier
from training_support import dataset  # noqa: F401


def tiny(recipe, folder):
    setting = Setting(
        TrainingPlan(patch_px=96, random_start=True), read_dataset(folder), 0.5, 16, torch.device("cpu"), 0
    )
    return recipe(setting, StagePlan("", "", "test_resnet", 1, None))


def test_the_gradient_is_reversed_for_the_encoder_alone():
    torch.manual_seed(0)
    classifier, features = ScannerClassifier(8, 3).eval(), torch.randn(2, 8, 4, 4, requires_grad=True)

    def gradients(logits):
        return torch.autograd.grad(logits[:, 0].sum(), [features, classifier.layers[-1].weight])

    plain, reversed_ = gradients(classifier.layers(features)), gradients(classifier(features, 0.5))
    assert plain[0].abs().sum() > 0
    assert torch.allclose(reversed_[0], -0.5 * plain[0]) and torch.equal(reversed_[1], plain[1])


def test_a_step_of_the_encoder_makes_scanners_harder_to_tell(dataset):
    recipe = tiny(RetinaNetRecipe, dataset)
    recipe.adversary.eval()
    batch = next(recipe.batches(0, None))

    def loss():
        return recipe.scanner_loss(recipe.detector.predict(batch.pixels)[3], batch.scanners)

    (before := loss()).backward()
    torch.optim.SGD(recipe.detector.encoder.parameters(), 0.01).step()
    assert loss() > before


@pytest.mark.parametrize("kind", [RcnnRecipe, RetinaNetRecipe])
def test_tissue_that_nobody_vouched_for_teaches_nothing(dataset, kind):
    recipe = tiny(kind, dataset)
    batch = next(recipe.batches(0, None))
    batch = batch._replace(mitoses=[each[:0] for each in batch.mitoses], scanners=batch.scanners * 0 - 1)
    assert recipe.loss(batch) > 0
    assert recipe.loss(batch._replace(known=torch.zeros_like(batch.known))) == 0


@pytest.mark.parametrize("side_px", [64, 96, 192])
def test_points_follow_their_pixels_through_cuts_and_flips(dataset, side_px):
    patches, rng = Patches(read_dataset(dataset).training, 0.5, side_px), np.random.default_rng(0)
    drawn = [patches.draw(rng) for _ in range(20)]
    greens = [each.pixels[y, x, 1] for each in drawn for x, y in each.mitoses_px.astype(int)]
    assert len(greens) > 20 and max(greens) < 60
    assert {each.scanner for each in drawn} == {0, 1}


@pytest.mark.parametrize("complete", [True, False])
def test_disputed_and_unjudged_cells_are_not_known(dataset, complete):
    samples = [
        replace(s, mitoses_um=s.mitoses_um[:1], unsure_um=s.mitoses_um[1:][: 2 * complete], complete=complete)
        for s in read_dataset(dataset).training
    ]
    for seed in range(10):
        patch = Patches(samples, 0.5, 96).draw(np.random.default_rng(seed))
        y, x = np.nonzero((patch.pixels[..., 1] < 60) & patch.known)
        assert len(x) and np.hypot(x - patch.mitoses_px[0, 0], y - patch.mitoses_px[0, 1]).max() < 9
