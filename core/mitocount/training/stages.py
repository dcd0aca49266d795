"""Building and training one of a model's two networks, whichever its recipe."""

from functools import partial
from pathlib import Path

import torch
from torch import nn

from mitocount.base.progress import Progress
from mitocount.models.architectures import load_network
from mitocount.models.features import FeatureJudge
from mitocount.models.folder import StageName
from mitocount.models.network import run_network
from mitocount.training.box_recipe import Setting
from mitocount.training.fast_recipe import FastRecipe
from mitocount.training.feature_judge import fit_regression
from mitocount.training.loop import Recipe, fit
from mitocount.training.patch_recipe import PatchRecipe
from mitocount.training.plan import StagePlan
from mitocount.training.rcnn_recipe import RcnnRecipe
from mitocount.training.retinanet_recipe import RetinaNetRecipe
from mitocount.training.team import rank

_TITLES = {"detector": "Training the detector", "judge": "Training the second stage"}


def train_stages(
    setting: Setting, stages: dict[StageName, StagePlan], checkpoints: Path, progress: Progress
) -> dict[StageName, nn.Module]:
    # All are built before any is trained, so that weights which cannot be fetched stop the run at once.
    built = {name: _build(setting, name, stage) for name, stage in stages.items()}
    networks: dict[StageName, nn.Module] = {}
    for name, each in built.items():

        def show(_: str, done: int, total: int, title: str = _TITLES[name]) -> None:
            progress(title, done, total)

        if (
            networks
            and isinstance(each, FastRecipe)
            and each.identity == getattr(built["detector"], "identity", None)
        ):
            each = networks["detector"]  # the same run again would give the same weights
        elif isinstance(each, FeatureJudge) and rank() == 0:
            detector = partial(run_network, networks["detector"])
            each = fit_regression(each, detector, setting.dataset.training, setting.mpp, show)
        elif not isinstance(each, nn.Module):
            if isinstance(each, PatchRecipe):
                each.gather_alarms(partial(run_network, networks["detector"]))
            each = fit(each, setting.device, checkpoints / f"{name}.pt", show)
        # The scanner classifier has done its work.
        networks[name] = (each[0] if isinstance(each, nn.ModuleList) else each).eval()
    return networks


def _build(setting: Setting, name: StageName, stage: StagePlan) -> Recipe | nn.Module:
    """A recipe, or a network that needs no gradient descent."""
    plan = setting.plan
    if stage.origin and (stage.recipe == "densenet" or not stage.epochs):
        return load_network(stage.origin, name).to(setting.device)
    if stage.recipe == "densenet":
        torch.manual_seed(plan.seed)
        return FeatureJudge(stage.backbone, pretrained=not plan.random_start).to(setting.device)
    if stage.recipe == "patch":
        return PatchRecipe(setting, stage)
    if stage.recipe == "faster-rcnn":
        return RcnnRecipe(setting, stage)
    if stage.recipe == "retinanet":
        return RetinaNetRecipe(setting, stage)
    return FastRecipe(
        setting.dataset.training,
        setting.device,
        backbone=stage.backbone,
        pretrained=not plan.random_start,
        epochs=stage.epochs,
        seed=plan.seed,
        origin=stage.origin,
        stage=name,
        workers=setting.workers,
    )
