"""Validating and comparing models."""

from pathlib import Path
from textwrap import shorten
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import class_options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.output import answer, progress_bar


@click.command()
@click.option(
    "--truth", type=options.PATH, help="Every mitosis marked: a file, a folder or a QuPath project."
)
@click.option(
    "--images", type=options.PATH, multiple=True, help="A slide or a folder. A project has its own."
)
@click.option(
    "--model",
    "models",
    multiple=True,
    help="Several are compared with the first.  [default: the bundled one]",
)
@click.option("--cases", type=options.PATH, help="A table of slide and case, and perhaps scanner and tumor.")
@options.mpp()
@options.override_mpp
@click.option("--class", "classes", multiple=True, help="A class of the truth's mitoses, if not Mitosis.")
@class_options
@click.option("--scheme", default="nottingham", help="For the slides' scores; see 'mitocount schemes'.")
@click.option("--unseen-only", is_flag=True, help="Leave out the cases that a model learnt from.")
@click.option("--predictions", type=options.PATH, help="Score these points, not a model. It needs --mpp.")
@click.option("--dataset", type=options.PATH, help="Score on a dataset, in place of --truth and --images.")
@click.option(
    "--split", type=click.Choice(["test", "val", "train", "all"]), default="test", help="Of the dataset."
)
@click.option("--fold", type=click.IntRange(1, 3), help="The fold that validates.  [default: the model's]")
@click.option(
    "--match",
    type=click.Choice(["distance", "iou"]),
    default="distance",
    help="A hit is within 7.5 µm, or has an IoU of 0.5.",
)
@click.option(
    "--box-um", type=float, help="The box around a point, for iou.  [default: the dataset's, or 16]"
)
@options.device
@click.option("--out", type=options.PATH, help="A folder for the page and its figures.")
@options.as_json
def evaluate(truth: Path | None, images: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Measure how well models find the mitoses that you marked."""
    from mitocount_bridge.projects.project import is_project

    of_project = truth is not None and is_project(truth)
    _check(truth, images, of_project, given)
    from mitocount.evaluation.evaluating import compare
    from mitocount.evaluation.report import REPORT_FILE, summary

    marked: Any = truth
    if truth and of_project:
        from mitocount_bridge.training.sources import project_truth

        marked, given["notes"] = project_truth(truth, images)
        given["title"], images = truth.absolute().name, ()
    with progress_bar() as progress:
        found = compare(marked, images, progress=progress, **given)
    notes = [shorten(each, 300, placeholder=" and more, which --json lists") for each in found.first.notes]
    data, text = found.as_json(), with_notes(summary(found), notes)
    if given["out"]:
        data["report"] = str(given["out"] / REPORT_FILE)
        text += f"\nReport: {data['report']}"
    answer(as_json, data, text)


def _check(truth: Path | None, images: tuple[Path, ...], of_project: bool, given: dict[str, Any]) -> None:
    if given["dataset"]:
        if (
            truth
            or images
            or any(given[key] for key in ("predictions", "mpp", "classes", "class_roles", "cases"))
        ):
            raise click.UsageError("A --dataset holds its own truth, images, pixel sizes and cases.")
    elif not truth:
        raise click.UsageError("Give --truth and --images, or a --dataset.")
    elif given["fold"] or given["split"] != "test":
        raise click.UsageError("--split and --fold go with --dataset.")
    elif not given["predictions"]:
        if not (images or of_project):
            raise click.UsageError("Give the --images to detect on, or another tool's --predictions.")
    elif given["models"]:
        raise click.UsageError("Give --predictions or --model, not both.")
    elif of_project:
        raise click.UsageError("For --predictions, first write the truth to files with 'project export'.")
    elif given["mpp"] is None:
        raise click.UsageError("--predictions needs --mpp.")


COMMANDS = [evaluate]
