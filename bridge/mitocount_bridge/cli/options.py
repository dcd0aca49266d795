"""Options that several commands share, so that they read the same everywhere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
METHOD = click.Choice(["field", "window", "grid", "hull"], case_sensitive=False)
_OVERLAP = "The share by which the windows of --method grid overlap."


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def mpp(*, required: bool = False) -> Decorator:
    text = "Pixel size in µm." if required else "Pixel size in µm, if the slide states none."
    return click.option("--mpp", type=float, required=required, help=text)


override_mpp = click.option(
    "--override-mpp", is_flag=True, help="Use --mpp even though the slide states another size."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model = click.option("--model", help="A model's name or folder.  [default: as before, else the bundled one]")
device = click.option(
    "--device", type=click.Choice(["cpu", "cuda"]), help="cuda is an NVIDIA card.  [default: cuda if usable]"
)
overlap = click.option("--overlap", type=float, help=f"{_OVERLAP}  [new slides: 0.25]")
area = click.option("--area", "area_mm2", type=float, help="Another counting area in mm², for nottingham.")
pool = click.option("--pool/--no-pool", default=None, help="Let one hotspot span separate pieces of tissue.")
all_tumor = click.option(
    "--all-tumor/--no-all-tumor", default=None, help="Tissue with no outline is all tumour, so score it."
)
scheme = together(
    click.option("--scheme", default="nottingham", help="A name from 'mitocount schemes', or a file."),
    area,
)
# For commands that may count a slide again, where None leaves the slide's earlier choice as it is.
wishes = together(
    click.option("--scheme", help="A name from 'mitocount schemes', or a file.  [new slides: nottingham]"),
    area,
    click.option("--method", type=METHOD, help="The hotspot's shape.  [new slides: field]"),
    overlap,
    pool,
    click.option("--runners-up", type=int, help="How many next-best hotspots to give.  [new slides: 2]"),
    all_tumor,
    click.option("--amend", is_flag=True, help="Let a signed result change. The signed version is kept."),
)
search = together(
    click.option(
        "--method", type=METHOD, help="The hotspot's shape.  [default: field with --tumor, else window]"
    ),
    click.option("--overlap", type=float, default=0.25, help=_OVERLAP),
    click.option("--pool", is_flag=True, help="Let one hotspot span separate pieces of tissue."),
    click.option("--runners-up", type=int, default=2, help="How many next-best hotspots to give."),
)
