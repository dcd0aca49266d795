"""Putting a model where every interface finds it by name."""

from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.models.folder import Model, save_model
from mitocount.models.foreign import OnnxSettings, packed_onnx
from mitocount.models.naming import free_place, name_from
from mitocount.models.runtime import network_for
from mitocount.models.training_run import RUN_FILE

_MOST_ONNX_BYTES = 2**31  # ONNX's own limit


def install(model: Model, name: str | None = None) -> Model:
    """A copy of its files, with its config as it is given here."""
    name, out = free_place(name or model.config.name)
    run = {RUN_FILE: (model.folder / RUN_FILE).read_bytes()} if (model.folder / RUN_FILE).exists() else {}
    return save_model(out, model.config.but(name=name), model.files() | run)


def add_folder(folder: Path, name: str | None = None) -> Model:
    model = Model.at(folder)
    if model.config.detector.architecture != "foreign":
        for stage in model.stages:
            network_for(model, stage, "cpu")  # a model that cannot run here should say so now
    return install(model, name)


def add_onnx(file: Path, config: Path | None = None, name: str | None = None) -> Model:
    """Its config lies beside it, under its name, unless one is given."""
    if not file.is_file() or file.stat().st_size >= _MOST_ONNX_BYTES:
        raise MitocountError(file, "there is no such file, or it is over 2 GB", "Check the path")
    if not (config := config or file.with_suffix(".json")).exists():
        example = '{"mpp": 0.5, "output": "heatmap", "mitosis_threshold": 0.5}'
        raise MitocountError(config, f"{file.name} needs this config", f"Write one such as {example}")
    settings, (name, out) = OnnxSettings.load(config), free_place(name or name_from(file.stem))
    return save_model(out, *packed_onnx(name, file.read_bytes(), settings))
