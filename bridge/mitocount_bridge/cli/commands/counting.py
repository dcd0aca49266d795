"""Counting slides, and detecting figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import tumor_options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.output import answer, notes_on_points, progress_bar

if TYPE_CHECKING:
    from mitocount.results.result import Result


@click.command()
@click.argument("slide", type=options.PATH)
@tumor_options
@click.option("--whole-tissue", is_flag=True, help="Drop the outline that the slide was counted with before.")
@options.mpp()
@options.override_mpp
@options.wishes
@click.option("--case", help="The case that the slide belongs to, for the report.")
@options.model
@options.device
@click.option("--figures", type=options.PATH, help="Another tool's points, to use in place of detecting.")
@click.option("--class", "classes", multiple=True, help="With --figures: a class to count, if not Mitosis.")
@click.option("--class-column", help="With --figures: the column that says what each point is.")
@click.option("--min-score", type=float, help="With --figures: less confident points are only candidates.")
@click.option("--server", metavar="URL", help="Count on this server; 'local' finds this user's own.")
@click.option(
    "--send",
    type=click.Choice(["auto", "path", "upload", "tiles"]),
    default="auto",
    help="How the slide reaches the server.",
)
@click.option("--out", type=options.PATH, help="The folder to write.  [default: SLIDE-mitocount]")
@options.as_json
def count(
    slide: Path,
    out: Path | None,
    server: str | None,
    send: Any,
    device: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Count the mitoses in a slide's hotspot, and write a report."""
    import mitocount

    out = out or Path(f"{slide.stem}-mitocount")
    with progress_bar() as progress, notes_on_points() as notes:
        if server is None:
            result = mitocount.count(slide, out=out, device=device, progress=progress, **settings)
        else:
            from mitocount_bridge.client import Client

            with Client(server) as client:
                result = client.count(slide, out=out, send=send, progress=progress, **settings)
    _show(result, out, as_json, notes)


@click.command()
@click.option("--out", type=options.PATH, default="mitocount-demo", help="The folder to write.")
@options.as_json
def demo(out: Path, as_json: bool) -> None:
    """Draw a synthetic slide, and count it with the real detector."""
    import mitocount
    from mitocount.demo import write_demo

    click.echo("Drawing a synthetic slide and counting it ...", err=True)
    slide, outline = write_demo(out)
    with progress_bar() as progress:
        result = mitocount.count(slide, tumor=outline, out=out, progress=progress)
    _show(result, out, as_json)


def _show(result: "Result", out: Path, as_json: bool, notes: Sequence[str] = ()) -> None:
    from mitocount.results.folder import REPORT_FILE
    from mitocount.results.wording import summary

    keys = {
        "count",
        "count_range",
        "at_least",
        "atypical_count",
        "unsure_count",
        "area_mm2",
        "density_per_mm2",
        "score",
        "least_score",
        "withheld",
        "status",
    }
    data = result.model_dump(mode="json", include=keys)
    data |= {"scheme": result.scheme.name, "method": result.hotspot.method, "out": str(out), "notes": notes}
    answer(as_json, data, with_notes(f"{summary(result)}\nReport: {out / REPORT_FILE}", notes))


@click.command()
@click.argument("images", nargs=-1, required=True, type=options.PATH)
@options.mpp()
@options.override_mpp
@click.option("--model", help="A model's name or folder.  [default: the bundled one]")
@options.device
@click.option("--out", type=options.PATH, required=True, help="The CSV file to write.")
@options.as_json
def detect(images: tuple[Path, ...], out: Path, as_json: bool, **settings: Any) -> None:
    """List the possible mitoses in slides or plain images."""
    import mitocount
    from mitocount.base.files import write_files
    from mitocount.tables.table import format_table

    if out.suffix.lower() != ".csv":
        raise mitocount.MitocountError(
            out, "the table of figures is CSV", "Give --out a name that ends in .csv"
        )
    images = tuple(dict.fromkeys(images))
    names_differ = len({image.name for image in images}) == len(images)
    rows = []
    with progress_bar() as progress:
        for index, image in enumerate(images):

            def overall(stage: str, done: int, total: int, before: int = index) -> None:
                progress(stage, 1000 * before + 1000 * done // total, 1000 * len(images))

            name = image.name if names_differ else image.as_posix()
            figures = mitocount.detect(image, progress=overall, **settings)
            rows += [(name, each.x_px, each.y_px, each.score, each.label, each.atypical) for each in figures]
    write_files({out: format_table(("file", "x", "y", "score", "label", "atypical"), rows)})
    mitoses = sum(row[4] == "mitosis" for row in rows)
    data = {"mitoses": mitoses, "candidates": len(rows) - mitoses, "out": str(out)}
    answer(as_json, data, f"{mitoses} mitoses and {len(rows) - mitoses} candidates, in {out}")


COMMANDS = [count, demo, detect]
