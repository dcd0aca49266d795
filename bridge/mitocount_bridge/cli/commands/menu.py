"""Putting the menu into QuPath."""

from pathlib import Path

import click

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer
from mitocount_bridge.menu import installer_script, run_installer


@click.group()
def qupath() -> None:
    """Add the Mitocount menu to QuPath 0.6 and 0.7, or remove it."""


@qupath.command()
@options.as_json
def install(as_json: bool) -> None:
    """Add the menu for this user. A start-up script that is already set keeps running."""
    try:
        run_installer()
    except MitocountError as error:
        remedy = f"{error.remedy}. Or run 'mitocount qupath installer', and open its file in QuPath"
        raise MitocountError(
            error.subject, error.cause.removeprefix("projects need it, and "), remedy
        ) from error
    answer(as_json, {"installed": True}, "The Mitocount menu will be there when QuPath next starts.")


@qupath.command()
@options.as_json
def uninstall(as_json: bool) -> None:
    """Remove the menu, and put back the earlier start-up script."""
    run_installer(undo=True)
    answer(as_json, {"installed": False}, "The Mitocount menu will be gone when QuPath next starts.")


@qupath.command()
@click.option("--out", type=options.PATH, default="install-mitocount.groovy", help="The file to write.")
@options.as_json
def installer(out: Path, as_json: bool) -> None:
    """Write one file that installs the menu with no Python, no internet and no administrator."""
    write_files({out: installer_script()})
    answer(as_json, {"out": str(out)}, f"Drag {out} onto QuPath, and press Run.")


COMMANDS = [qupath]
