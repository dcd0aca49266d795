"""Where a new model goes, and what it is called."""

import re
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.models.folder import BUNDLED_NAME, CONFIG_FILE, models_folder

_LONGEST_NAME = 56  # leaves room for a fold's number


def place_for(name: str | None, out: Path | None = None) -> tuple[str, Path]:
    """The name and the folder. Without a folder of its own, a model goes where every interface finds it."""
    if not name and not out:
        raise MitocountError("--name", "the model needs a name or a folder", "Give --name or --out")
    if out and not name:
        name = name_from(out.absolute().name)
    if not name or not re.fullmatch(rf"\w[\w.-]{{0,{_LONGEST_NAME - 1}}}", name):
        raise MitocountError(
            name, "it cannot name a model", f"Use up to {_LONGEST_NAME} letters, digits, dots and hyphens"
        )
    if out is None and name.casefold() == BUNDLED_NAME:
        raise MitocountError(name, "that is the bundled model's name", "Choose another --name")
    return name, out or models_folder() / name


def name_from(text: str) -> str:
    return re.sub(r"^\W+", "", re.sub(r"[^\w.-]", "_", text))[:_LONGEST_NAME] or "model"


def free_place(name: str) -> tuple[str, Path]:
    name, out = place_for(name)
    if (out / CONFIG_FILE).exists():
        raise MitocountError(name, "a model of this name is installed", "Choose another --name")
    return name, out
