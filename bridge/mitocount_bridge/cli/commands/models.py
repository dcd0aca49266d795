"""Listing and adding models."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount.base.errors import MitocountError
from mitocount.models.published import PUBLISHED, UNVERIFIED
from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount.models.folder import Model

_FIELDS = ("description", "licence", "mpp", "mitosis_threshold", "candidate_threshold")


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def models(context: click.Context, as_json: bool) -> None:
    """List the installed models, and those that can be added."""
    if context.invoked_subcommand:
        return
    from mitocount.models.folder import Model, installed_models

    installed = []
    for name, folder in installed_models().items():
        try:
            installed.append(facts(Model.at(folder)) | {"name": name})
        except MitocountError as error:  # one damaged model must not hide the rest
            installed.append({"name": name, "folder": str(folder), "error": str(error)})
    available = [
        {"name": name, **{key: getattr(each, key) for key in _FIELDS}, "url": each.url, "verified": False}
        for name, each in PUBLISHED.items()
        if name not in installed_models()
    ]
    lines = ["Installed", *map(_lines, installed)]
    if available:
        lines += ["", f"To add with 'mitocount models add NAME' (each {UNVERIFIED})", *map(_lines, available)]
    answer(as_json, {"models": installed, "published": available}, "\n".join(lines))


@models.command()
@click.argument("model")
@click.option("--file", type=options.PATH, help="The publisher's file, if you have it already.")
@click.option("--config", type=options.PATH, help="Of an ONNX file.  [default: its name, ending in .json]")
@click.option("--name", help="Install it under this name.")
@options.as_json
def add(model: str, file: Path | None, config: Path | None, name: str | None, as_json: bool) -> None:
    """Install MODEL: an ONNX file, a model's folder, or the name of a published one."""
    is_onnx = model.lower().endswith(".onnx")
    if (file and model not in PUBLISHED) or (config and not is_onnx):
        raise click.UsageError("--file goes with a published model's name, and --config with an ONNX file.")
    if model in PUBLISHED:
        from mitocount.models.extras import require

        require("gpu", f"the model {model}")
        from mitocount.models.fetching import add_published

        with progress_bar() as progress:
            added = add_published(model, file, name, progress)
    elif is_onnx or Path(model).is_dir():
        from mitocount.models.installing import add_folder, add_onnx

        added = add_onnx(Path(model), config, name) if is_onnx else add_folder(Path(model), name)
    else:
        cause = "it is no ONNX file, no folder and no published model"
        raise MitocountError(model, cause, f"Check the path, or name one of {', '.join(PUBLISHED)}")
    answer(as_json, facts(added), f"Installed\n{_lines(facts(added))}")


def facts(model: "Model") -> dict[str, Any]:
    keys = ("name", *_FIELDS, "validation")
    return {key: getattr(model.config, key) for key in keys} | {
        "folder": str(model.folder),
        "sha256": model.sha256,
    }


def _lines(each: dict[str, Any]) -> str:
    if "error" in each:
        return f"  {each['name']:<19} unusable: {each['error']}"
    settings = (
        f"{each['mpp']} µm/px, mitosis from {each['mitosis_threshold']:g}, "
        f"candidate from {each['candidate_threshold']:g}, licence {each['licence']}"
    )
    return f"  {each['name']:<19} " + f"\n{'':22}".join(filter(None, (each["description"], settings)))


COMMANDS = [models]
