"""What commands print: the answer on standard output, progress on standard error."""

import json
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from mitocount.base.progress import Progress


def answer(as_json: bool, data: Mapping[str, Any], text: str) -> None:
    click.echo(json.dumps(data, allow_nan=False) if as_json else text)


@contextmanager
def notes_on_points() -> Iterator[list[str]]:
    """What the readers said of points that they left out or doubted. It is filled when the block ends."""
    from mitocount.scoring.points import UncountedWarning

    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=UncountedWarning) as warned:
        yield notes
    notes += [str(each.message) for each in warned if each.category is UncountedWarning]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows each stage that lasts, with the time left. A log gets it less often than a terminal."""
    from tqdm import tqdm

    bars: dict[str, tqdm] = {}

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            close()
            bars[stage] = tqdm(
                desc=stage,
                total=total,
                initial=done,
                delay=1,
                leave=False,
                mininterval=0.2 if sys.stderr.isatty() else 5,
                bar_format="{l_bar}{bar:30}| {remaining} left",
            )
        bars[stage].total = total
        bars[stage].update(done - bars[stage].n)

    try:
        yield show
    finally:
        close()
