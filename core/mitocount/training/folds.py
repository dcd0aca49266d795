"""Cross-validation: a model for each fold, each scored on the one hold-out set."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import read_dataset
from mitocount.datasets.layout import FOLDS
from mitocount.evaluation.datasets import evaluate_dataset, scorable
from mitocount.evaluation.scoring import Evaluation
from mitocount.models.folder import Model, models_folder
from mitocount.models.training_run import TrainingPlan
from mitocount.training.proving import Trial, prove, trial_folder
from mitocount.training.team import by_leader


def train_folds(
    folder: Path,
    plan: TrainingPlan,
    name: str,
    out: Path | None,
    rival: Model | None,
    train: Callable[[Path, TrainingPlan, str, Path], Model],
    device: str | None = None,
    progress: Progress = silent,
) -> list[tuple[Model, Evaluation, Trial | None]]:
    """`train` is `train_model` on its device. The models lie in `out`, or are NAME-fold1 and so on.

    With a `rival`, only those that beat it are installed.
    """
    scorable(folder, "test")
    for fold in FOLDS:  # a fold that cannot validate should not show hours later
        read_dataset(folder, plan.screening, fold, plan.validate_on)
    place = trial_folder if rival else models_folder().joinpath
    names = {fold: f"{name}-fold{fold}" for fold in FOLDS}
    models = [
        train(folder, plan.but(fold=fold), own, out / f"fold{fold}" if out else place(own))
        for fold, own in names.items()
    ]

    def scored(model: Model) -> tuple[Model, Evaluation, Trial | None]:
        if not rival:
            found = evaluate_dataset(
                {name: model}, folder, unseen_only=True, device=device, progress=progress
            )
            return model, found.first, None
        trial = prove(model, rival, folder, device, progress)
        return trial.model, trial.after, trial

    return [by_leader(partial(scored, each)) for each in models]
