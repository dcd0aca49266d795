"""Options that several commands share, so that they read the same everywhere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
METHOD = click.Choice(["field", "window", "grid", "hull"], case_sensitive=False)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def mpp(*, required: bool = False) -> Decorator:
    text = "Pixel size in µm." if required else "Pixel size in µm, if the file's is missing or wrong."
    return click.option("--mpp", type=float, required=required, help=text)


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model = click.option("--model", help="A model's name or folder.  [default: the bundled one]")
device = click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if present]")
tumor_class = click.option(
    "--tumor-class", "tumor_classes", multiple=True, help="A class that marks tumour, if not Tumor."
)
tumor = together(click.option("--tumor", type=PATH, help="The tumour outline, such as GeoJSON."), tumor_class)
scheme = together(
    click.option("--scheme", default="nottingham", help="A name from 'mitocount schemes', or a file."),
    click.option("--area", "area_mm2", type=float, help="Another counting area in mm², for nottingham."),
)
search = together(
    click.option("--method", type=METHOD, help="[default: field where a region is known, else window]"),
    click.option("--overlap", type=float, default=0.25, help="Of neighbouring grid windows."),
    click.option("--pool", is_flag=True, help="Let one hotspot span separate pieces of tissue."),
    click.option("--runners-up", type=int, default=2, help="How many next-best hotspots to give."),
)
