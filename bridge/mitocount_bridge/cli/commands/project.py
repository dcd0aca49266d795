"""Working on QuPath projects without opening QuPath."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount.base.errors import MitocountError
from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import class_options
from mitocount_bridge.cli.commands.annotations import places, show_draft, with_notes
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount_bridge.projects import Outcome

_FORMATS = {
    "geojson": ".geojson",
    "asap": ".xml",
    "csv": ".csv",
    "tsv": ".tsv",
    "coco": ".json",
    "midog": ".midog.json",
}

_project = options.together(click.argument("project", type=options.PATH), options.as_json)
_images = click.option("--image", "images", multiple=True, help="Only the image of this name.")
_slides = options.together(
    click.argument("slides", nargs=-1, type=options.PATH),
    click.option("--mpp", type=float, help="Pixel size in µm, for the slides that state none."),
    options.override_mpp,
    click.option("--cases", type=options.PATH, help="A table with the columns slide and case."),
)
_tables = click.option(
    "--out", type=options.PATH, help="A folder for slides.csv, cases.csv and the cases' reports."
)


@click.group("project")
def group() -> None:
    """Make, count and summarise QuPath projects.

    Close the project in QuPath before a command that changes it.
    """


def _add(is_new: bool, project: Path, slides: Sequence[Path], as_json: bool, **given: Any) -> None:
    from mitocount_bridge.projects import add_slides, create_project

    with progress_bar() as progress:
        made = (create_project if is_new else add_slides)(project, slides, progress=progress, **given)
    notes = [
        f"{each.name} states no usable pixel size; count it with --mpp"
        for each in made.images
        if not each.usable_um
    ]
    data = {"project": str(made.file), "images": [each.name for each in made.images], "notes": notes}
    answer(as_json, data, with_notes(f"Images in {made.file}: {len(made.images):,}", notes))


@group.command()
@_project
@_slides
def create(**arguments: Any) -> None:
    """Make a project in the folder PROJECT from slides, or from folders of them."""
    _add(True, **arguments)


@group.command()
@_project
@_slides
def add(**arguments: Any) -> None:
    """Add slides that the project does not have yet."""
    _add(False, **arguments)


@group.command("import")
@_project
@click.argument("sources", metavar="FILES...", nargs=-1, required=True, type=options.PATH)
@click.option("--image", help="The image to import into, if the file is not named after it.")
@click.option("--class", "label", help="The class for objects that have none, such as Tumor.")
@click.option("--boxes", is_flag=True, help="Turn points, such as ASAP's centroids, into boxes.")
@click.option("--box-um", default=16.0, help="A box's side in µm.")
def import_(as_json: bool, **arguments: Any) -> None:
    """Import outlines and points from files or folders, in any format that convert reads."""
    from mitocount_bridge.projects import import_annotations

    with progress_bar() as progress:
        reports = import_annotations(progress=progress, **arguments)
    lines = [f"{each.image}: {each.added:,} added, {each.already_there:,} already there" for each in reports]
    notes = [note for each in reports for note in each.notes]
    answer(
        as_json, {"images": list(map(asdict, reports))}, with_notes("\n".join(lines) or "No objects.", notes)
    )


@group.command()
@_project
@_images
@class_options
@click.option("--mpp", type=float, help="Pixel size in µm: of --image, else of the images that have none.")
@options.override_mpp
@options.wishes
@options.model
@options.device
@click.option("--server", metavar="URL", help="Count on this server; 'local' finds this user's own.")
@click.option(
    "--send", type=click.Choice(["auto", "path", "upload", "tiles"]), help="How the slides reach the server."
)
@_tables
def count(project: Path, as_json: bool, out: Path | None, **given: Any) -> None:
    """Count every image in its tumour annotations, and save the figures and the hotspot in it.

    Run it again to go on after a stop. An image keeps its verdicts, and each setting that you do not give.
    Signed images are left alone unless you give --amend.
    """
    from mitocount_bridge.projects import LocalCounter, ServerCounter, count_project
    from mitocount_bridge.projects.summary import not_applied

    model, device, server, send = (given.pop(key) for key in ("model", "device", "server", "send"))
    with ExitStack() as stack, progress_bar() as progress:
        counter: LocalCounter | ServerCounter = LocalCounter(model, device)
        if server:
            from mitocount_bridge.client import Client

            counter = ServerCounter(stack.enter_context(Client(server)), model, send or "auto")
        outcomes = count_project(project, counter=counter, progress=progress, **given)
    _show(project, outcomes, out, as_json, not_applied([each.counted for each in outcomes], given))


@group.command()
@_project
@class_options
@_tables
@click.option("--save", is_flag=True, help="Also store each result, and redraw its hotspot.")
def summary(project: Path, out: Path | None, as_json: bool, **given: Any) -> None:
    """Read the verdicts back, and give the counts by slide and by case."""
    from mitocount_bridge.projects import read_results

    with progress_bar() as progress:
        outcomes = read_results(project, progress=progress, **given)
    _show(project, outcomes, out, as_json)


def _show(
    project: Path, outcomes: Sequence["Outcome"], out: Path | None, as_json: bool, notes: Sequence[str] = ()
) -> None:
    from mitocount_bridge.projects import write_tables
    from mitocount_bridge.projects.results import with_whole_cases
    from mitocount_bridge.projects.summary import case_rows, slide_row, summary_text

    whole = with_whole_cases(outcomes)  # or the rows and the tables would each read the other slides
    cases = case_rows(whole)
    text = summary_text(outcomes, cases, notes)
    text += f"\nWritten to {places(write_tables(whole, out))}" if out else ""
    answer(as_json, {"slides": list(map(slide_row, outcomes)), "cases": cases, "notes": notes}, text)
    if failed := [each for each in outcomes if each.error]:
        first = failed[0].error
        assert first is not None
        cause = f"{len(failed)} of {len(outcomes)} images failed. {failed[0].image.name}: {first.cause}"
        raise MitocountError(project, cause, first.remedy)


@group.command()
@_project
@_images
@click.option(
    "--out",
    "folder",
    type=options.PATH,
    required=True,
    help="The folder to write, with a file for each image.",
)
@click.option(
    "--format", "kind", type=click.Choice(list(_FORMATS)), default="geojson", help="The files' format."
)
def export(kind: str, as_json: bool, **arguments: Any) -> None:
    """Export each image's annotations and detections."""
    from mitocount_bridge.projects import export_annotations

    with progress_bar() as progress:
        draft = export_annotations(ending=_FORMATS[kind], progress=progress, **arguments)
    show_draft(draft, as_json)


COMMANDS = [group]
