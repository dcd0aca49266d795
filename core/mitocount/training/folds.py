"""Cross-validation: a model for each fold, each scored on the one hold-out set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import read_dataset
from mitocount.datasets.layout import FOLDS
from mitocount.evaluation.datasets import evaluate_model, scorable
from mitocount.evaluation.scoring import Evaluation
from mitocount.models.folder import Model, models_folder
from mitocount.models.training_run import TrainingPlan
from mitocount.training.team import by_leader


def train_folds(
    folder: Path,
    plan: TrainingPlan,
    name: str,
    out: Path | None,
    train: Callable[[Path, TrainingPlan, str, Path], Model],
    device: str | None = None,
    progress: Progress = silent,
) -> list[tuple[Model, Evaluation]]:
    """`train` is `train_model` on its device. The models are NAME-fold1 and so on, or lie in `out`."""
    scorable(folder, "test")
    for fold in FOLDS:  # a fold that cannot validate should not show hours later
        read_dataset(folder, plan.screening, fold, plan.validate_on)
    models = [
        train(
            folder,
            plan.but(fold=fold),
            f"{name}-fold{fold}",
            out / f"fold{fold}" if out else models_folder() / f"{name}-fold{fold}",
        )
        for fold in FOLDS
    ]
    return [
        (each, by_leader(partial(evaluate_model, each, folder, device=device, progress=progress)))
        for each in models
    ]
