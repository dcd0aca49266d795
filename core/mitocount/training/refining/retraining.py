"""Training again on a refined dataset, and scoring the old and the new model on the same labels."""

from pathlib import Path
from typing import NamedTuple

from mitocount.base.progress import Progress, silent
from mitocount.datasets.dataset import read_samples
from mitocount.evaluation.datasets import evaluate_model
from mitocount.evaluation.scoring import Evaluation
from mitocount.models.folder import BUNDLED_NAME, Model, load_model
from mitocount.models.naming import place_for
from mitocount.models.training_run import TrainingPlan, stored_run
from mitocount.training.run import train_model
from mitocount.training.team import joined


class Retrained(NamedTuple):
    model: Model
    split: str
    before: Evaluation
    after: Evaluation


def retrain(
    folder: Path,
    model: str,
    name: str,
    *,
    epochs: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Retrained:
    """A model of the user's is trained again as it was. The bundled and the published ones are fine-tuned."""
    old = load_model(model)
    run = None if model == BUNDLED_NAME else stored_run(old)
    plan = run.plan if run else TrainingPlan(start_from=model)
    plan = plan.but(epochs=epochs) if epochs else plan
    licence = old.config.licence
    with joined(device) as where:
        new = train_model(
            folder, plan, *place_for(name), where, licence=licence, workers=workers, progress=progress
        )
    has_test = any(
        each.split == "test" and each.complete and len(each.mitoses_um) for each in read_samples(folder)
    )
    split = "test" if has_test else "val"
    before, after = (
        evaluate_model(each, folder, split=split, fold=plan.fold, device=device, progress=progress)
        for each in (old, new)
    )
    return Retrained(new, split, before, after)
