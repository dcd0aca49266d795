"""Hotspots of point files, and the schemes that score them."""

from pathlib import Path
from typing import Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import tumor_options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.output import answer, notes_on_points


@click.command()
@click.argument("points", type=options.PATH)
@options.mpp(required=True)
@click.option("--min-score", type=float, help="Count points with at least this confidence, candidates too.")
@click.option("--class", "classes", multiple=True, help="A class to count, if not Mitosis.")
@click.option(
    "--class-column", metavar="NAME", help="The column that says which points are mitoses, or none."
)
@tumor_options
@options.scheme
@options.search
@options.as_json
def hotspot(points: Path, as_json: bool, **settings: Any) -> None:
    """Find and score the hotspot of a file of points."""
    from mitocount.scoring.hotspot import hotspot as find_hotspot
    from mitocount.scoring.wording import as_lines, facts

    with notes_on_points() as notes:
        tally = find_hotspot(points, **settings)
    method = tally.hotspot.model_dump(include={"method", "proven_optimal"})
    answer(
        as_json,
        tally.model_dump(mode="json") | method | {"notes": notes},
        with_notes(as_lines(facts(tally)), notes),
    )


@click.command()
@options.as_json
def schemes(as_json: bool) -> None:
    """List the grading schemes."""
    from mitocount.scoring.schemes import bundled_schemes

    known = bundled_schemes()
    data = {name: scheme.model_dump(mode="json") for name, scheme in known.items()}
    answer(as_json, data, "\n".join(f"{name}: {scheme.describe()}" for name, scheme in known.items()))


COMMANDS = [hotspot, schemes]
