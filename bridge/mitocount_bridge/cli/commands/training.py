"""From annotations to a model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.commands.evaluation import described
from mitocount_bridge.cli.commands.models import facts
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount.models.folder import Model

patients = options.together(
    click.option("--cases", type=options.PATH, help="A table of slide, case, and perhaps scanner and fold."),
    click.option("--slide-is-case", is_flag=True, help="Slides without a case are each of another patient."),
)
_magnification = click.Choice([20, 40])
machine = options.together(
    options.device,
    click.option(
        "--workers", type=click.IntRange(0), help="Processes that draw batches.  [default: by cores]"
    ),
)


@click.command("dataset")
@click.argument("inputs", metavar="PROJECTS_OR_SLIDES...", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The folder to make.")
@click.option(
    "--annotations", type=options.PATH, multiple=True, help="A file or folder.  [default: beside each slide]"
)
@patients
@click.option(
    "--complete",
    type=click.Choice(["regions", "tumor", "marked", "slide"]),
    default="regions",
    help="Where every mitosis is marked: in regions classed Annotated or HPF only, or also in the tumour, "
    "in each patch with a mitosis, or everywhere.",
)
@click.option(
    "--region-class", "region_classes", multiple=True, help="The class of those regions, if another."
)
@click.option("--class", "classes", multiple=True, help="A class of mitoses, if not Mitosis.")
@options.tumor_class
@options.mpp()
@click.option("--magnification", type=_magnification, default=20)
@click.option("--patch-px", type=int, default=512)
@click.option(
    "--least-tissue", type=float, default=0.75, help="The share of a training patch that is tissue."
)
@click.option("--box-um", type=float, default=16.0, help="The side of the box around a centroid.")
@click.option("--test-share", type=float, default=0.2, help="Of the mitoses, for the hold-out set.")
@click.option("--seed", type=int, default=0)
@options.as_json
def make(
    inputs: tuple[Path, ...],
    out: Path,
    annotations: tuple[Path, ...],
    cases: Path | None,
    slide_is_case: bool,
    mpp: float | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Cut patches from annotated slides, and split their patients into three folds and a hold-out set."""
    from mitocount.base.documents import validating
    from mitocount.datasets.cases import read_case_table
    from mitocount.datasets.census import census, census_text
    from mitocount.datasets.dataset import read_samples
    from mitocount.datasets.making import make_dataset
    from mitocount.datasets.tiling import Cutting
    from mitocount_bridge.training.sources import gather

    with validating("the options"):
        cutting = Cutting(**settings)
    table = read_case_table(cases) if cases else None
    sources, notes = gather(inputs, annotations, cases)
    with progress_bar() as progress:
        notes += make_dataset(
            sources, out, cutting, cases=table, slide_is_case=slide_is_case, mpp=mpp, progress=progress
        )
    counts = census(read_samples(out))
    text = with_notes(f"{census_text(counts)}\nDataset: {out}", notes)
    answer(as_json, {"out": str(out), "parts": counts, "notes": notes}, text)


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option("--name", help="Install the model under this name.")
@click.option("--out", type=options.PATH, help="Write it to this folder instead.")
@click.option("--recipe", type=click.Choice(["fast", "faster-rcnn", "retinanet"]), help="[default: fast]")
@click.option("--start-from", metavar="MODEL", help="Fine-tune this model, such as the bundled 'fast'.")
@click.option("--backbone", help="A timm name, or plain.  [default: the recipe's]")
@click.option("--epochs", type=int, help="[default: 8 for fast, else 30]")
@click.option(
    "--second-stage", type=click.Choice(["none", "patch", "fast", "densenet"]), help="Judges each find."
)
@click.option("--second-backbone", help="A timm name.")
@click.option("--second-epochs", type=int, help="[default: as --epochs]")
@click.option(
    "--expert-epochs", type=int, help="Train a third stage, a small transformer, after a patch judge."
)
@click.option("--random-start", is_flag=True, help="Use no pretrained weights.")
@click.option("--magnification", type=_magnification, help="[default: 40 for retinanet, else 20]")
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
    from mitocount.models.naming import place_for
    from mitocount.models.training_run import TrainingPlan

    if folds and settings["fold"]:
        raise click.UsageError("Give --fold or --folds, not both.")
    name, folder = place_for(name, out)
    with validating("the training options"):
        plan = TrainingPlan(**settings)
    read_manifest(dataset)  # before torch, which takes seconds to load
    from mitocount.training.folds import train_folds
    from mitocount.training.run import train_model
    from mitocount.training.team import joined, rank

    with joined(device) as where, progress_bar() as bar:
        is_leader = rank() == 0
        progress = bar if is_leader else silent
        run = partial(train_model, device=where, licence=licence, workers=workers, progress=progress)
        if folds:
            trained = train_folds(dataset, plan, name, out, run, device, progress)
            data, text = described(
                {model.config.name: scores for model, scores in trained}, "the hold-out set", None
            )
            text = "\n".join([*(trained_text(model) for model, _ in trained), "", text])
        else:
            model = run(dataset, plan, name, folder)
            data, text = facts(model), trained_text(model)
    if is_leader:
        answer(as_json, data, text)


def trained_text(model: "Model") -> str:
    config, figures = model.config, model.config.validation
    return (
        f"Model {config.name}, in {model.folder}\n"
        f"  Mitosis from {config.mitosis_threshold:g}, candidate from {config.candidate_threshold:g}\n"
        f"  Validation: finds {figures['recall']:.0%} of {figures['mitoses']:,.0f} mitoses, with "
        f"{figures['false_alarms_per_mm2']:g} false alarms per mm² in {figures['area_mm2']:g} mm²"
    )


COMMANDS = [make, train]
