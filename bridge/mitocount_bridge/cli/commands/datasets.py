"""From annotations to a dataset."""

from pathlib import Path
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import class_options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.output import answer, progress_bar

patients = options.together(
    click.option(
        "--cases", type=options.PATH, help="A table of slide and case; perhaps scanner, tumor and fold."
    ),
    click.option("--slide-is-case", is_flag=True, help="Slides without a case are each of another patient."),
)
MAGNIFICATION = click.Choice([20, 40])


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
@class_options
@options.mpp()
@options.override_mpp
@click.option("--magnification", type=MAGNIFICATION, default=20)
@click.option("--patch-px", type=int, default=512, help="The side of a patch.")
@click.option(
    "--least-tissue", type=float, default=0.75, help="The share of a training patch that is tissue."
)
@click.option("--box-um", type=float, default=16.0, help="The side of the box around a centroid.")
@click.option("--test-share", type=float, default=0.2, help="The share of the patients to hold out.")
@click.option("--seed", type=int, default=0, help="Another seed gives other folds.")
@options.as_json
def make(
    inputs: tuple[Path, ...],
    out: Path,
    annotations: tuple[Path, ...],
    cases: Path | None,
    slide_is_case: bool,
    mpp: float | None,
    override_mpp: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Cut patches from annotated slides. Patients go to three folds and a hold-out set."""
    from mitocount.base.documents import validating
    from mitocount.datasets.cases import read_case_table
    from mitocount.datasets.census import census, census_text
    from mitocount.datasets.cutting import Cutting
    from mitocount.datasets.dataset import read_samples
    from mitocount.datasets.making import make_dataset
    from mitocount_bridge.training.sources import gather

    with validating("the options"):
        cutting = Cutting(**settings)
    table = read_case_table(cases) if cases else None
    sources, notes = gather(inputs, annotations, cases)
    with progress_bar() as progress:
        notes += make_dataset(
            sources,
            out,
            cutting,
            cases=table,
            slide_is_case=slide_is_case,
            mpp=mpp,
            override_mpp=override_mpp,
            progress=progress,
        )
    counts = census(read_samples(out))
    text = with_notes(f"{census_text(counts)}\nDataset: {out}", notes)
    answer(as_json, {"out": str(out), "parts": counts, "notes": notes}, text)


COMMANDS = [make]
