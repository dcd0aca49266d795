"""Training again on a refined dataset, and trying the new model against the old on the same labels."""

from functools import partial
from pathlib import Path

from mitocount.base.progress import Progress, silent
from mitocount.evaluation.leaks import with_names
from mitocount.models.extras import require
from mitocount.models.folder import BUNDLED_NAME, load_model
from mitocount.models.naming import place_for
from mitocount.models.training_run import TrainingPlan, stored_run
from mitocount.training.proving import Trial, check_hold_out, prove, trial_folder


def retrain(
    folder: Path,
    model: str,
    name: str,
    *,
    epochs: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Trial:
    """A model of the user's is trained again as it was. The bundled and the published ones are fine-tuned."""
    old, out = load_model(model), trial_folder(place_for(name)[0])
    check_hold_out(folder, old)
    require("train", "training")
    from mitocount.training.run import train_model
    from mitocount.training.team import by_leader, joined

    run = None if model == BUNDLED_NAME else stored_run(old)
    plan = with_names(run.plan, folder) if run else TrainingPlan(start_from=model)
    plan = plan.but(epochs=epochs) if epochs else plan
    with joined(device) as where:
        new = train_model(
            folder, plan, name, out, where, licence=old.config.licence, workers=workers, progress=progress
        )
        return by_leader(partial(prove, new, old, folder, device, progress))
