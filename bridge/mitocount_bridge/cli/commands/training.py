"""From a dataset to a model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.commands.datasets import MAGNIFICATION
from mitocount_bridge.cli.commands.models import facts
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount.evaluation.scoring import Evaluation
    from mitocount.models.folder import Model
    from mitocount.training.proving import Trial

machine = options.together(
    options.device,
    click.option(
        "--workers", type=click.IntRange(0), help="Processes that draw batches.  [default: by cores]"
    ),
)


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option("--name", help="Install it under this name. A fine-tuned one must prove better.")
@click.option("--out", type=options.PATH, help="Write it to this folder, and do not install it.")
@click.option("--recipe", type=click.Choice(["fast", "faster-rcnn", "retinanet"]), help="[default: fast]")
@click.option("--start-from", metavar="MODEL", help="Fine-tune this model, such as the bundled 'fast'.")
@click.option("--backbone", help="A timm name, or plain.  [default: the recipe's]")
@click.option("--epochs", type=int, help="[default: 8 for fast, else 30]")
@click.option(
    "--second-stage", type=click.Choice(["none", "patch", "fast", "densenet"]), help="Judges each find."
)
@click.option("--second-backbone", help="A timm name.")
@click.option("--second-epochs", type=int, help="[default: as --epochs]")
@click.option("--random-start", is_flag=True, help="Use no pretrained weights.")
@click.option("--magnification", type=MAGNIFICATION, help="[default: 40 for retinanet, else 20]")
@click.option("--patch-px", type=int, default=512, help="Of faster-rcnn's and retinanet's training images.")
@click.option(
    "--thresholds",
    type=click.Choice(["density", "paper"]),
    default="density",
    help="Best F1 at a tumour's density, or Rai et al.'s best F1 and F2 on the images as they are.",
)
@click.option("--screening", type=options.PATH, help="More points, whose images hold no unmarked mitosis.")
@click.option("--validate-on", metavar="CASE", multiple=True, help="A further case to validate on.")
@click.option("--fold", type=click.IntRange(1, 3), help="The fold that validates.  [default: 1]")
@click.option("--folds", is_flag=True, help="Train all three, and give their mean on the hold-out set.")
@click.option("--seed", type=int, default=0)
@click.option("--licence", help="To record in the model.")
@machine
@options.as_json
def train(
    dataset: Path,
    name: str | None,
    out: Path | None,
    folds: bool,
    licence: str | None,
    device: str | None,
    workers: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a detector on DATASET. After a stop, the same command goes on from the last epoch."""
    from mitocount.base.documents import validating
    from mitocount.base.progress import silent
    from mitocount.datasets.layout import read_manifest
    from mitocount.models.extras import require
    from mitocount.models.folder import load_model
    from mitocount.models.naming import place_for
    from mitocount.models.training_run import TrainingPlan
    from mitocount.training.proving import check_hold_out, prove, trial_folder

    if folds and settings["fold"]:
        raise click.UsageError("Give --fold or --folds, not both.")
    require("train", "training")
    name, folder = place_for(name, out)
    with validating("the training options"):
        plan = TrainingPlan(**settings)
    read_manifest(dataset)  # before torch, which takes seconds to load
    # Only a fine-tuned model is offered as a better version of another.
    rival = load_model(plan.start_from) if plan.start_from and not out else None
    if rival:
        check_hold_out(dataset, rival, ". Or train without installing, with --out")
    from mitocount.training.folds import train_folds
    from mitocount.training.run import train_model
    from mitocount.training.team import by_leader, joined, rank

    with joined(device) as where, progress_bar() as bar:
        is_leader = rank() == 0
        progress = bar if is_leader else silent
        run = partial(train_model, device=where, licence=licence, workers=workers, progress=progress)
        if folds:
            data, text = _of_folds(train_folds(dataset, plan, name, out, rival, run, device, progress))
        elif not rival:
            model = run(dataset, plan, name, folder)
            data, text = facts(model) | {"installed": not out}, trained_text(model)
        else:
            model = run(dataset, plan, name, trial_folder(name))
            trial = by_leader(partial(prove, model, rival, dataset, device, progress))
            data, text = facts(trial.model) | trial.as_json(), f"{trained_text(trial.model)}\n{trial.text()}"
    if is_leader:
        answer(as_json, data, text)


def _of_folds(trained: "list[tuple[Model, Evaluation, Trial | None]]") -> tuple[dict[str, Any], str]:
    from mitocount.evaluation.report import figure_text
    from mitocount.evaluation.scoring import mean_of
    from mitocount.models.folder import models_folder

    mean = mean_of([scores for _, scores, _ in trained])
    models = {model.config.name: scores.as_json() for model, scores, _ in trained}
    texts = [
        f"{trained_text(model)}\n" + (trial.text() if trial else f"Held-out F1: {figure_text(scores, 'f1')}")
        for model, scores, trial in trained
    ]
    texts.append(f"Mean: F1 {mean['f1']:.3f}, precision {mean['precision']:.3f}, recall {mean['recall']:.3f}")
    installed = [model.config.name for model, _, _ in trained if model.folder.parent == models_folder()]
    return {**mean, "models": models, "installed": installed}, "\n\n".join(texts)


def trained_text(model: "Model") -> str:
    config, figures = model.config, model.config.validation
    return (
        f"Model {config.name}, in {model.folder}\n"
        f"  Mitosis from {config.mitosis_threshold:g}, candidate from {config.candidate_threshold:g}\n"
        f"  Validation: finds {figures['recall']:.0%} of {figures['mitoses']:,.0f} mitoses, with "
        f"{figures['false_alarms_per_mm2']:g} false alarms per mm² in {figures['area_mm2']:g} mm²"
    )


COMMANDS = [train]
