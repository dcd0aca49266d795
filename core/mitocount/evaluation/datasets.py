"""Evaluating a model on a dataset."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import Sample, read_dataset, read_samples
from mitocount.detection.cascade import Cascade
from mitocount.detection.detector import load_detector
from mitocount.evaluation.pictures import sample_picture
from mitocount.evaluation.scoring import Evaluation, evaluate_views
from mitocount.evaluation.validation import LEAST_SCORE, detect_samples
from mitocount.evaluation.views import Rule, View, as_rows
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
    least = 0 if own.judge else min(LEAST_SCORE, own.least_score)
    cascade = Cascade(own.detector, least, own.judge, own.judging, own.patches_at_once)
    for done, (sample, peaks, hits) in enumerate(detect_samples(cascade, samples, model.config.mpp), 1):
        peaks[:, 2] = peaks[:, 2].round(4)  # as in a result
        progress("Detecting", done, len(samples))
        yield sample, peaks, hits


def evaluate_model(
    model: Model,
    folder: Path,
    rule: Rule | None = None,
    *,
    split: str = "test",
    fold: int | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """`val` and `train` are those of the fold that the model was trained for, unless one is given."""
    run, threshold = stored_run(model), model.config.mitosis_threshold
    plan = run.plan if run else TrainingPlan()
    samples = scorable(folder, split, fold or plan.fold, plan.validate_on)
    views = [
        View(
            sample.file,
            as_rows(sample.mitoses_um),
            as_rows(peaks[:, :2]),
            peaks[:, 2],
            peaks[:, 2] >= threshold,
            {"case": sample.case, "scanner": sample.scanner, "fold": str(sample.fold or "")},
            partial(sample_picture, sample),
        )
        for sample, peaks, _ in detections(model, samples, device, progress)
    ]
    notes = []
    if split != "test":
        notes.append("Images that a model was trained on, or that set its thresholds, flatter it")
    return evaluate_views(views, rule or Rule(), notes, threshold)
