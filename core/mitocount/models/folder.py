"""Finding model folders, and reading them with their hashes checked."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import safetensors.numpy

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.home import home
from mitocount.models.config import ModelConfig

BUNDLED_NAME = "fast"
CONFIG_FILE = "model.json"
_BUNDLED = Path(__file__).with_name("bundled")

StageName = Literal["detector", "judge"]


@dataclass(frozen=True)
class Model:
    folder: Path
    config: ModelConfig

    @classmethod
    def at(cls, folder: Path) -> "Model":
        return cls(folder, ModelConfig.load(folder / CONFIG_FILE))

    @property
    def sha256(self) -> str:
        """Covers the weights, through their hashes, and everything that says how they are used."""
        return hashlib.sha256(self.config.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    @property
    def stages(self) -> list[StageName]:
        return [stage for stage in get_args(StageName) if getattr(self.config, stage)]

    def files(self) -> dict[str, bytes]:
        """The weights and graphs, by file name."""
        hashes = {
            f"{stage}.{ending}": sha256
            for stage in self.stages
            for entry in [getattr(self.config, stage)]
            for ending, sha256 in (("safetensors", entry.sha256), ("onnx", entry.graph_sha256))
        }
        return {name: self._read(name, sha256) for name, sha256 in hashes.items() if sha256}

    def weights(self, stage: StageName) -> dict[str, np.ndarray]:
        stored = self._read(f"{stage}.safetensors", getattr(self.config, stage).sha256)
        tensors = safetensors.numpy.load(stored)
        return {
            key: each.astype(np.float32) if each.dtype == np.float16 else each
            for key, each in tensors.items()
        }

    def graph(self, stage: StageName) -> bytes:
        return self._read(f"{stage}.onnx", getattr(self.config, stage).graph_sha256)

    def _read(self, name: str, sha256: str) -> bytes:
        path = self.folder / name
        content = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(content).hexdigest() != sha256:
            raise MitocountError(
                path, f"it is missing or does not match its hash in {CONFIG_FILE}", "Copy the model again"
            )
        return content


ModelLike = str | Path | Model | Callable[[np.ndarray], Any] | None


def save_model(folder: Path, config: ModelConfig, files: Mapping[str, bytes]) -> Model:
    text = config.model_dump_json(indent=2) + "\n"
    write_files({**{folder / name: content for name, content in files.items()}, folder / CONFIG_FILE: text})
    return Model(folder, config)


def models_folder() -> Path:
    return home() / "models"


def installed_models() -> dict[str, Path]:
    own = {path.parent.name: path.parent for path in sorted(models_folder().glob(f"*/{CONFIG_FILE}"))}
    return {BUNDLED_NAME: _BUNDLED} | {name: path for name, path in own.items() if name != BUNDLED_NAME}


def named_model(name: str | None) -> Model:
    installed = installed_models()
    if (name or BUNDLED_NAME) not in installed:
        raise MitocountError(name, "there is no such model", f"Choose one of {', '.join(installed)}")
    return Model.at(installed[name or BUNDLED_NAME])


def load_model(model: ModelLike = None) -> Model:
    """By name, else from a folder."""
    if isinstance(model, Model):
        return model
    if callable(model):
        from mitocount.models.foreign import model_from

        return model_from(model)
    if model and model not in installed_models() and Path(model).is_dir():
        return Model.at(Path(model))
    return named_model(str(model) if model else None)
