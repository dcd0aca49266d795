"""The command line. Each module in `commands` holds commands, and imports what is heavy only when run."""

import gc
import importlib
import io
import pkgutil
import re
import sys

import click

from mitocount.base.errors import MitocountError
from mitocount.base.memory import fit_address_limit, is_tight
from mitocount_bridge.cli import commands

_NO_ROOM = re.compile("failed to map|can't start new thread|allocate|bad_alloc")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="mitocount")
def mitocount() -> None:
    """Count mitoses in the hotspot of an H&E whole slide. For research use."""
    fit_address_limit()


for _module in pkgutil.iter_modules(commands.__path__):
    for _command in importlib.import_module(f"{commands.__name__}.{_module.name}").COMMANDS:
        mitocount.add_command(_command)


def main(arguments: list[str] | None = None) -> int:
    gc.set_threshold(100_000)  # commands build many objects and few cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot carry every name
    try:
        return mitocount.main(arguments, "mitocount", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        message, status = error.format_message(), 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "mitocount"
        message, status = f"Error: {' '.join(error.format_message().split())} See '{command} --help'.", 2
    except click.Abort:
        message, status = "Stopped.", 130
    except MitocountError as error:
        message, status = f"Error: {error}", 1
    except (MemoryError, ImportError, OSError, RuntimeError) as error:
        # Under a limit, a library that cannot load or start a thread has run out of room too.
        if not (
            isinstance(error, MemoryError) or (is_tight() and _NO_ROOM.search(f"{error} {error.__context__}"))
        ):
            raise
        message, status = "Error: this job does not fit in memory. Split it, or use a larger machine.", 1
    print(message, file=sys.stderr)
    return status
