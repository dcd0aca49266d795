"""Keeping the pathologist in the loop."""

from pathlib import Path
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.commands.datasets import patients
from mitocount_bridge.cli.commands.training import machine, trained_text
from mitocount_bridge.cli.output import answer, progress_bar

_OUTCOMES = {
    "mitosis": "new mitoses",
    "lookalike": "new hard negatives",
    "unsure": "unsure",
    "contested": "against an earlier mark, so now unsure",
    "unchanged": "already known",
    "off_image": "beside any image, so not used",
}


@click.group()
def refine() -> None:
    """Review a model's false alarms in QuPath, and train again."""


@refine.command()
@click.argument("dataset", type=options.PATH)
@click.option("--model", help="A model's name or folder.  [default: the bundled one]")
@click.option("--project", type=options.PATH, required=True, help="The folder for the new QuPath project.")
@click.option("--most", type=click.IntRange(1), default=500, help="How many to offer, surest first.")
@click.option(
    "--least-score", type=click.FloatRange(0, 1), default=0.0, help="The lowest confidence to offer."
)
@click.option(
    "--include-test", is_flag=True, help="As Rai et al. did. It tilts the hold-out set to this model."
)
@options.device
@options.as_json
def offer(project: Path, as_json: bool, **settings: Any) -> None:
    """Put a model's false alarms on DATASET into a QuPath project for review."""
    from mitocount_bridge.training.reviews import offer_false_alarms

    with progress_bar() as progress:
        made = offer_false_alarms(project=project, progress=progress, **settings)
    count = sum(map(len, made.sheets.values()))
    text = (
        f"{count:,} unmarked finds, doubtful ones included, are in {project}, on {', '.join(made.sheets)}.\n"
        "Judge them in QuPath's review window and save, then run 'mitocount refine apply'."
    )
    data = {"offered": count, "project": str(project) if count else None}
    answer(as_json, data, text if count else "The model makes no false alarm that nobody has judged.")


@refine.command()
@click.argument("dataset", type=options.PATH)
@click.argument("projects", nargs=-1, required=True, type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The folder for the dataset's next revision.")
@click.option("--name", help="Train again, and install the new model under this name if it proves better.")
@click.option(
    "--model", help="The model to improve.  [default: the one that made the offer, or the bundled one]"
)
@click.option("--epochs", type=click.IntRange(1), help="[default: as before]")
@patients
@machine
@options.as_json
def apply(
    dataset: Path,
    projects: tuple[Path, ...],
    out: Path,
    name: str | None,
    model: str | None,
    cases: Path | None,
    slide_is_case: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Read the verdicts in PROJECTS, from 'refine offer' or from routine counts, into a new DATASET."""
    from mitocount.datasets.cases import read_case_table
    from mitocount.datasets.census import census, census_text
    from mitocount.datasets.dataset import read_samples
    from mitocount.datasets.layout import read_manifest
    from mitocount.models.folder import BUNDLED_NAME
    from mitocount.training.refining.applying import refine_dataset
    from mitocount_bridge.training.reviews import offer_in, read_reviews

    before = census(read_samples(dataset))
    refine_dataset(
        dataset, list(read_reviews(projects, read_case_table(cases) if cases else None, slide_is_case)), out
    )
    after, verdicts = census(read_samples(out)), read_manifest(out).verdicts
    data = {"out": str(out), "verdicts": verdicts, "before": before, "after": after}
    outcomes = ", ".join(f"{verdicts[key]:,} {words}" for key, words in _OUTCOMES.items() if key in verdicts)
    table = census_text({"before": before["all"], "after": after["all"]})
    text = f"Verdicts: {outcomes}\n{table}\nDataset: {out}"
    if name:
        from mitocount.training.refining.retraining import retrain

        model = model or next((each.model for each in map(offer_in, projects) if each), BUNDLED_NAME)
        with progress_bar() as progress:
            done = retrain(out, model, name, progress=progress, **settings)
        old, new = (each.counts.figures() for each in (done.before, done.after))
        data |= {"model": name, "split": "test", "scores_before": old, "scores_after": new} | done.as_json()
        text += f"\n{trained_text(done.model)}\n{done.text()}"
    answer(as_json, data, text)


COMMANDS = [refine]
