"""`batch`: count a cohort's slides."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount.base.errors import MitocountError
from mitocount_bridge.cli import options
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
    help="Each of field, window, grid and hull gets a count column.  [default: field]",
)
@click.option("--outlines", type=options.PATH, help="A folder with an outline named after each slide.")
@options.tumor_class
@options.mpp()
@options.scheme
@click.option("--overlap", type=float, default=0.25, help="Of neighbouring grid windows.")
@click.option("--pool", is_flag=True, help="Let one hotspot span separate pieces of tissue.")
@options.model
@options.device
@click.option("--scheduler", help="A Dask scheduler's address or .json file.  [default: this machine]")
@click.option("--workers", type=click.IntRange(1, 64), default=1, help="Slides at once on this machine.")
@click.option("--wait", "wait_s", type=click.IntRange(1), default=600, help="Seconds to wait for any worker.")
@options.as_json
def batch(source: Path, out: Path | None, as_json: bool, **settings: Any) -> None:
    """Count a folder, a QuPath project or a manifest, and write a slide table and a case table."""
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
        "incomplete_cases": sorted({each.case for each in done.slides if each.name in failures}),
        "slide_table": str(done.slide_table),
        "case_table": str(done.case_table),
    }
    answer(as_json, data, _summary(done, data))
    for name, error in failures.items():
        click.echo(f"Failed: {error}" if error.subject == name else f"Failed: {name}: {error}", err=True)
    if failures:
        cause = f"{len(failures)} of {len(done.slides)} slides failed"
        raise MitocountError(source, cause, "Put them right and run again; the others are kept")


def _summary(done: "Batch", data: dict[str, Any]) -> str:
    lines = [
        f"Slides: {data['counted']} counted, {done.skipped} already done, {len(data['failures'])} failed",
        f"Cases: {data['cases']}, of which {len(data['incomplete_cases'])} incomplete",
        f"Scheme: {done.scheme.describe()}. Unreviewed scores are provisional.",
    ]
    if alone := sum(not job.case for job in done.jobs):
        lines.append(f"No case id was given for {alone} of the slides, so each is a case of its own.")
    if whole := sum(not job.outline and job.name not in data["failures"] for job in done.jobs):
        lines.append(f"No outline was given for {whole} of the slides, so all their tissue was counted.")
    return "\n".join([*lines, f"Tables: {done.slide_table}, {done.case_table}"])


COMMANDS = [batch]
