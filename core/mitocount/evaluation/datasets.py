"""Evaluating a model on a dataset."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import Sample, read_dataset, read_samples
from mitocount.detection.cascade import Cascade
from mitocount.detection.detector import load_detector
from mitocount.evaluation.comparing import Comparison
from mitocount.evaluation.leaks import flattered, learnt_cases, with_names
from mitocount.evaluation.pictures import sample_pictures
from mitocount.evaluation.scoring import evaluate_views
from mitocount.evaluation.validation import LEAST_SCORE, detect_samples
from mitocount.evaluation.views import Rule, View, as_rows, groups_of
from mitocount.models.folder import Model
from mitocount.models.training_run import TrainingPlan, stored_run


def scorable(
    folder: Path, split: str, fold: int | None = None, validate_on: Collection[str] = ()
) -> list[Sample]:
    """The completely labelled images of `test`, `val`, `train` or `all`."""
    if split in ("test", "all"):
        samples = [sample for sample in read_samples(folder) if split in ("all", sample.split)]
    else:
        dataset = read_dataset(folder, fold=fold, validate_on=validate_on)
        samples = dataset.validation if split == "val" else dataset.training
    if not any(len(sample.mitoses_um) for sample in samples if sample.complete):
        raise MitocountError(
            folder,
            f"no completely labelled {split} image has a mitosis",
            "Add hold-out cases, or change --split",
        )
    return [sample for sample in samples if sample.complete]


def detections(
    model: Model, samples: list[Sample], device: str | None, progress: Progress
) -> Iterator[tuple[Sample, np.ndarray, np.ndarray]]:
    """As `detect_samples`, also far below the model's own thresholds."""
    own = load_detector(model, device).cascade
    if isinstance(cascade := own, Cascade):  # a foreign model gives only its candidates
        cascade = replace(own, least_score=0 if own.judge else min(LEAST_SCORE, own.least_score))
    for done, (sample, peaks, hits) in enumerate(detect_samples(cascade, samples, model.config.mpp), 1):
        peaks[:, 2] = peaks[:, 2].round(4)  # as in a result
        progress("Detecting", done, len(samples))
        yield sample, peaks, hits


def evaluate_dataset(
    models: Mapping[str, Model],
    folder: Path,
    rule: Rule | None = None,
    split: str = "test",
    fold: int | None = None,
    unseen_only: bool = False,
    device: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """`val` and `train` are those of the fold that the last trained model had, unless one is given."""
    plans = [run.plan for run in map(stored_run, models.values()) if run]
    plan = with_names(plans[-1], folder) if plans else TrainingPlan()
    samples = scorable(folder, split, fold or plan.fold, plan.validate_on)
    notes = ["Images that set a model's thresholds flatter it"] if split != "test" else []
    for model in models.values():
        if learnt := learnt_cases(model, samples, thresholds_too=split != "val"):
            samples = [each for each in samples if each.case not in learnt]
            if not (unseen_only and samples):
                raise flattered(model, learnt, bool(samples))
            notes.append(f"{model.config.name} learnt from these, so they are left out: {', '.join(learnt)}")
    return Comparison(
        {
            name: evaluate_views(_views(model, samples, device, progress), rule or Rule(), notes, model)
            for name, model in models.items()
        }
    )


def _views(model: Model, samples: list[Sample], device: str | None, progress: Progress) -> list[View]:
    return [
        View(
            sample.file,
            as_rows(sample.mitoses_um),
            as_rows(peaks[:, :2]),
            peaks[:, 2],
            peaks[:, 2] >= model.config.mitosis_threshold,
            groups_of(sample),
            partial(sample_pictures, sample),
            sample.area_mm2,
            None if sample.slide else np.full(2, sample.mpp),
            sample.slide,
            sample.corner_um,
        )
        for sample, peaks, _ in detections(model, samples, device, progress)
    ]
