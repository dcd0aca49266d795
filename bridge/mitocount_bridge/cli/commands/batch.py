"""`batch`: count a cohort's slides."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount.base.errors import MitocountError
from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import class_options
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount_bridge.batch import Batch


def _methods(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [options.METHOD(name.strip(), option, context) for value in values for name in value.split(",")]


@click.command()
@click.argument("source", type=options.PATH)
@click.option("--out", type=options.PATH, help="The folder to write.  [default: SOURCE-mitocount]")
@click.option(
    "--method",
    "methods",
    multiple=True,
    callback=_methods,
    metavar="NAME,...",
    help="The hotspot's shapes: field, window, grid or hull. Each gets a column.  [new slides: field]",
)
@click.option(
    "--outlines", type=options.PATH, help="A folder with an outline or mask named after each slide."
)
@click.option("--cases", type=options.PATH, help="A table with the columns slide and case.")
@class_options
@click.option("--mpp", type=float, help="Pixel size in µm, for the slides that state none.")
@options.override_mpp
@click.option("--scheme", help="A name from 'mitocount schemes', or a file.  [new cases: nottingham]")
@options.area
@options.overlap
@options.pool
@options.all_tumor
@click.option("--amend", is_flag=True, help="Let signed results change. The signed versions are kept.")
@options.model
@options.device
@click.option("--scheduler", help="A Dask scheduler's address or .json file.  [default: this machine]")
@click.option("--workers", type=click.IntRange(1, 64), default=1, help="Slides at once on this machine.")
@click.option("--wait", "wait_s", type=click.IntRange(1), default=600, help="Seconds to wait for any worker.")
@options.as_json
def batch(source: Path, out: Path | None, as_json: bool, **settings: Any) -> None:
    """Count many slides, and write a slide table and a case table.

    SOURCE is a folder, a QuPath project, or a table with a column headed slide. Run it again to go on after
    a stop. A slide keeps its verdicts, and each setting that you do not give.
    """
    from mitocount.results.entries import by_case
    from mitocount.results.tables import case_row
    from mitocount_bridge.batch import run_batch

    with progress_bar() as progress:
        done = run_batch(source, out or f"{source.resolve().stem}-mitocount", progress=progress, **settings)
    failures = done.failures
    data = {
        "slides": len(done.slides),
        "counted": len(done.slides) - done.skipped - len(failures),
        "skipped": done.skipped,
        "failures": {name: str(error) for name, error in failures.items()},
        "cases": len({each.case for each in done.slides}),
        "incomplete_cases": sorted(
            case for case, each in by_case(done.slides).items() if "error" in case_row(each)
        ),
        "slide_table": str(done.slide_table),
        "case_table": str(done.case_table),
        "notes": _notes(done, settings),
    }
    answer(as_json, data, _summary(done, data))
    for name, error in failures.items():
        click.echo(f"Failed: {error}" if error.subject == name else f"Failed: {name}: {error}", err=True)
    if failures:
        cause = f"{len(failures)} of {len(done.slides)} slides failed"
        raise MitocountError(source, cause, "Put them right and run again; the others are kept")


def _notes(done: "Batch", given: dict[str, Any]) -> list[str]:
    from mitocount.base.text import listed
    from mitocount_bridge.projects.summary import not_applied, notes_on

    notes = notes_on(done.slides) + done.notes + not_applied(done.slides, given)
    if alone := sum(not job.case for job in done.jobs):
        notes.append(
            f"No case was given for {alone} of the slides, so each is a case of its own (see --cases)."
        )
    both = zip(done.jobs, done.slides, strict=True)
    if kept := [
        job.name for job, each in both if each.entry and each.entry.region == "outline" and not job.outline
    ]:
        notes.append(f"No outline was found, so that of an earlier run still holds: {listed(kept)}")
    return notes


def _summary(done: "Batch", data: dict[str, Any]) -> str:
    lines = [
        f"Slides: {data['counted']} counted, {done.skipped} already done, {len(data['failures'])} failed",
        f"Cases: {data['cases']}, of which {len(data['incomplete_cases'])} incomplete",
        *data["notes"],
        "A score is provisional until its slide is reviewed and signed.",
    ]
    return "\n".join([*lines, f"Tables: {done.slide_table}, {done.case_table}"])


COMMANDS = [batch]
