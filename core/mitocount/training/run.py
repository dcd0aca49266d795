"""Dataset → detector → second stage → thresholds → model folder."""

import shutil
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from torch import nn

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import Dataset, digest, read_dataset
from mitocount.datasets.layout import read_manifest
from mitocount.evaluation.leaks import learnt_from, without_names
from mitocount.models.config import ModelConfig, Stage
from mitocount.models.folder import CONFIG_FILE, Model, StageName, load_model, save_model
from mitocount.models.network import run_network
from mitocount.models.peaks import Network
from mitocount.models.runtime import graph_network
from mitocount.models.saving import pack_stage
from mitocount.models.training_run import RUN_FILE, Run, TrainingPlan
from mitocount.training.box_recipe import Setting
from mitocount.training.calibration import calibrated
from mitocount.training.fast_recipe import screening_examples
from mitocount.training.loading import default_workers
from mitocount.training.patch_recipe import judging_examples
from mitocount.training.plan import SMALL, StagePlan, stages_of
from mitocount.training.stages import train_stages
from mitocount.training.team import by_leader

_CHECKPOINTS = ".checkpoints"
_BOX_TILE_PX = 448  # 512 with its halo


def train_model(
    folder: Path,
    plan: TrainingPlan,
    name: str,
    out: Path,
    device: torch.device,
    *,
    licence: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Model:
    """The same call goes on after a kill, and returns at once if the model is finished."""
    origin = load_model(plan.start_from) if plan.start_from else None
    mpp, first, second = stages_of(plan, origin)
    dataset, manifest = (
        read_dataset(folder, plan.screening, plan.fold, plan.validate_on),
        read_manifest(folder),
    )
    _check_images(folder, dataset, mpp)
    settings = (plan.model_dump_json(), manifest.box_um, origin and origin.sha256, len(dataset.training))
    run = Run(
        plan=without_names(plan),
        identity=digest(dataset.training + dataset.validation, *settings),
        dataset_revision=manifest.revision,
        versions={package: version(package) for package in ("mitocount", "torch", "torchvision", "timm")},
    )
    if by_leader(partial(_is_finished, out, run)):
        return by_leader(partial(Model.at, out))
    workers = default_workers(device) if workers is None else workers
    setting = Setting(plan, dataset, mpp, manifest.box_um, device, workers)
    stages: dict[StageName, StagePlan] = (
        {"detector": first, "judge": second} if second else {"detector": first}
    )
    networks = train_stages(setting, stages, out / _CHECKPOINTS, progress)

    def save() -> Model:
        entries, files, runs = _packed(stages, networks, dataset)
        files[RUN_FILE] = run.model_dump_json(indent=2).encode() + b"\n"
        fields = calibrated(setting, second, runs, progress)
        fields |= {str(stage): entry for stage, entry in entries.items()}
        config = ModelConfig(
            name=name,
            learnt_from=learnt_from(dataset, origin),
            licence=licence or (origin.config.licence if origin else "not stated"),
            description=" + ".join(f"{each.recipe} on {each.backbone}" for each in stages.values()),
            **({} if first.recipe == "fast" else {"tile_px": _BOX_TILE_PX}),
            **fields,
        )
        model = save_model(out, config, files)
        shutil.rmtree(out / _CHECKPOINTS)
        return model

    return by_leader(save)


def _packed(
    stages: dict[StageName, StagePlan], networks: dict[StageName, nn.Module], dataset: Dataset
) -> tuple[dict[StageName, Stage], dict[str, bytes], dict[StageName, Network]]:
    """The stages' entries and files, and the networks as a count will run them."""
    # A judge's many views average out what 8 bits cost. A lone network keeps its precision.
    is_eight_bit = len(stages) > 1 and all(each.recipe in SMALL for each in stages.values())
    files: dict[str, bytes] = {}
    entries, runs = {}, {}
    for stage, each in stages.items():
        is_small = each.recipe in SMALL
        examples = screening_examples if each.recipe == "fast" else judging_examples
        entries[stage], packed = pack_stage(
            stage,
            networks[stage],
            each.architecture,
            each.backbone,
            with_graph=is_small,
            half=is_small,
            eight_bit_on=examples(dataset) if is_eight_bit else (),
        )
        files |= packed
        runs[stage] = (
            graph_network(files[f"{stage}.onnx"], True)
            if entries[stage].eight_bit
            else partial(run_network, networks[stage])
        )
    return entries, files, runs


def _is_finished(out: Path, run: Run) -> bool:
    if not (out / CONFIG_FILE).exists():
        write_files({out / _CHECKPOINTS / "started": ""})  # shows at once that the folder can be written
        return False
    if (out / RUN_FILE).exists() and Run.load(out / RUN_FILE).identity == run.identity:
        return True
    raise MitocountError(out, "it holds another model", "Choose another --name or --out")


def _check_images(folder: Path, dataset: Dataset, mpp: float) -> None:
    for sample in dataset.training + dataset.validation:
        if not sample.path.is_file():
            raise MitocountError(sample.path, "there is no such image", "Restore it, or remove its rows")
    usual = np.median([sample.mpp for sample in dataset.training if len(sample.mitoses_um)])
    if usual > 1.5 * mpp:
        raise MitocountError(
            folder,
            f"its pixels of {usual:.2f} µm are too coarse for a model at {mpp} µm",
            "Cut it at 40×, or train with --magnification 20",
        )
