"""From annotations to a model."""

from pathlib import Path
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer, progress_bar

_magnification = click.Choice([20, 40])
_machine = options.together(
    options.device,
    click.option(
        "--workers", type=click.IntRange(0), help="Processes that draw batches.  [default: by cores]"
    ),
)


@click.command()
@click.argument("dataset", type=options.PATH)
@click.option("--name", help="Install the model under this name.")
@click.option("--out", type=options.PATH, help="Write it to this folder instead.")
@click.option("--recipe", type=click.Choice(["fast", "faster-rcnn", "retinanet"]), help="[default: fast]")
@click.option("--start-from", metavar="MODEL", help="Fine-tune this model, such as the bundled 'fast'.")
@click.option("--backbone", help="A timm name.  [default: the recipe's]")
@click.option("--epochs", type=int, help="[default: 30]")
@click.option("--second-stage", type=click.Choice(["none", "fast", "densenet"]), help="Judges each find.")
@click.option("--second-backbone", help="A timm name.")
@click.option("--second-epochs", type=int, help="[default: as --epochs]")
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
@click.option("--fold", type=click.IntRange(1, 3), help="The fold that validates.  [default: 1]")
@click.option("--seed", type=int, default=0)
@click.option("--licence", help="To record in the model.")
@_machine
@options.as_json
def train(
    dataset: Path,
    name: str | None,
    out: Path | None,
    licence: str | None,
    device: str | None,
    workers: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a detector on DATASET. After a stop, the same command goes on from the last epoch."""
    from mitocount.documents import validating
    from mitocount.models.naming import place_for
    from mitocount.training.plan import Plan

    name, out = place_for(name, out)
    with validating("the training options"):
        plan = Plan(**settings)
    from mitocount.training.run import train_model
    from mitocount.training.team import joined

    with joined(device) as where, progress_bar() as progress:
        model = train_model(
            dataset, plan, name, out, where, licence=licence, workers=workers, progress=progress
        )
    answer(as_json, model.config.model_dump(mode="json"), f"{model.config.validation}\nModel: {out}")


COMMANDS = [train]
