"""The options that say what an outline's classes mean. A command gets them as one `class_roles`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from mitocount_bridge.cli.options import PATH, together

_OPTIONS = together(
    click.option(
        "--tumor-class", "tumor_", metavar="NAME", multiple=True, help="A class that is tumour, as Tumor is."
    ),
    click.option(
        "--exclude-class",
        "excluded_",
        metavar="NAME",
        multiple=True,
        help="A class to cut out, as Necrosis is.",
    ),
    click.option(
        "--ignore-class", "ignored_", metavar="NAME", multiple=True, help="A class that changes nothing."
    ),
    click.option(
        "--classes",
        "file_",
        type=PATH,
        help="A table with the columns class and role (tumor, excluded or ignored).",
    ),
)


def class_options(command: Callable[..., Any]) -> Any:
    @wraps(command)
    def with_roles(*arguments: Any, **given: Any) -> Any:
        from mitocount.annotations.roles import given_roles

        said = [given.pop(name) for name in ("file_", "tumor_", "excluded_", "ignored_")]
        return command(*arguments, class_roles=given_roles(*said), **given)

    return _OPTIONS(with_roles)


tumor_options = together(
    click.option("--tumor", type=PATH, help="The tumour's outline, such as GeoJSON, or a PNG or TIFF mask."),
    class_options,
)
