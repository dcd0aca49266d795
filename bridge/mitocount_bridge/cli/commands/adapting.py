"""From routine reviews to a laboratory's own model."""

from pathlib import Path
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer, progress_bar


@click.command()
@click.argument("places", metavar="PROJECTS_OR_RESULTS...", nargs=-1, required=True, type=options.PATH)
@click.option("--name", help="Of the new model.  [default: lab, then lab-2 and so on]")
@click.option("--model", help="The model to adapt.  [default: that of the newest review]")
@click.option("--cases", type=options.PATH, help="A table of slide and case, if the reviews name no case.")
@click.option(
    "--images", type=options.PATH, multiple=True, help="A folder of the slides, if they have moved."
)
@click.option(
    "--keep-calls",
    is_flag=True,
    help="Change no call, and only record your confidences and false-alarm rate.",
)
@options.device
@options.as_json
def adapt(
    places: tuple[Path, ...], images: tuple[Path, ...], cases: Path | None, as_json: bool, **given: Any
) -> None:
    """Make your laboratory's own model from signed reviews. It is installed only if it is better."""
    from mitocount.adaptation import adapting
    from mitocount.datasets.cases import read_case_table
    from mitocount_bridge.training.signed import gather_reviews

    with progress_bar() as progress:
        reviews, notes = gather_reviews(places, images, read_case_table(cases) if cases else None, progress)
        done = adapting.adapt(reviews, notes=notes, progress=progress, **given)
    answer(as_json, done.model_dump(), done.text)


COMMANDS = [adapt]
