"""Running the server."""

from pathlib import Path
from typing import Any

import click

from mitocount.base.home import home
from mitocount_bridge.cli import options
from mitocount_bridge.cli.classes import class_options

_POSITIVE = click.FloatRange(0, 1e6, min_open=True)


def _split_maps(
    context: click.Context, option: click.Option, values: tuple[str, ...]
) -> tuple[tuple[str, Path], ...]:
    pairs = [value.rpartition("=") for value in values]
    if not all(theirs and ours for theirs, _, ours in pairs):
        raise click.BadParameter("write it as CLIENT_FOLDER=SERVER_FOLDER.")
    return tuple((theirs, Path(ours)) for theirs, _, ours in pairs)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", help="To listen on. Any other needs a TLS proxy in front.")
@click.option("--data", type=options.PATH, help="Where jobs are kept.  [default: ~/.mitocount/server]")
@click.option(
    "--slide-root",
    "roots",
    type=options.PATH,
    multiple=True,
    help="A folder of slides that clients may name.",
)
@click.option(
    "--map",
    "maps",
    multiple=True,
    callback=_split_maps,
    help=r"A slide root as clients know it: \\nas\slides=/mnt/slides.",
)
@click.option("--watch", type=options.PATH, multiple=True, help="A slide root to count in the background.")
@click.option(
    "--mpp", type=click.FloatRange(0.05, 0.6), help="Pixel size in µm of watched slides that state none."
)
@class_options
@click.option(
    "--settle-seconds", type=_POSITIVE, default=30, help="How long a watched slide must be unchanged."
)
@click.option("--keep-pixels-hours", type=_POSITIVE, default=24, help="How long uploads and tiles are kept.")
@click.option(
    "--keep-days",
    type=_POSITIVE,
    default=30,
    help="How long jobs without verdicts, and detections, are kept.",
)
@options.device
def serve(data: Path | None, **settings: Any) -> None:
    """Serve counts and reviews over HTTP."""
    from mitocount_server.running import serve as run
    from mitocount_server.settings import Settings

    run(Settings(data=(data or home() / "server").absolute(), **settings))


COMMANDS = [serve]
