"""Other people's detectors as models: an ONNX file with a small config, or a Python callable."""

import hashlib
import re
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import Field

from mitocount.base.documents import Document, Record, validating
from mitocount.base.errors import MitocountError
from mitocount.models.config import ModelConfig, Share, Stage
from mitocount.models.folder import Model
from mitocount.models.foreign_graph import OnnxDetector, Reading
from mitocount.models.peaks import STRIDE_PX

# From one RGB image to rows of x and y in its pixels, and perhaps a confidence.
FindPoints = Callable[[np.ndarray], Any]

_HALO_PX = 32


class Settings(Record):
    mpp: float = Field(ge=0.1, le=1)
    mitosis_threshold: Share = 0.5
    candidate_threshold: Share | None = None  # else half of that
    false_alarms_per_mm2: float | None = Field(None, ge=0)
    input_px: int = Field(512, ge=128, le=2048)  # the side of the images that it is given
    licence: str = "not stated"
    description: str = ""

    def config(self, name: str, stage: Stage) -> ModelConfig:
        own = self.model_dump(include=Settings.model_fields.keys() - {"input_px"}, exclude_none=True)
        with validating(name):
            return ModelConfig(
                name=name,
                detector=stage,
                tile_px=(self.input_px - 2 * _HALO_PX) // STRIDE_PX * STRIDE_PX,
                halo_px=_HALO_PX,
                **{"candidate_threshold": self.mitosis_threshold / 2, **own},
            )


class OnnxSettings(Settings, Reading, Document):
    """The config beside an ONNX file."""


@dataclass(frozen=True)
class CallableModel(Model):
    find: FindPoints


def model_from(function: FindPoints, *, mpp: float = 0.5, name: str | None = None, **settings: Any) -> Model:
    """A model from a function that takes an RGB array and gives rows of x, y and perhaps a confidence."""
    name = name or re.sub(r"\W", "", getattr(function, "__name__", ""))[:64] or "function"
    lock = threading.Lock()  # few notebooks' functions are safe in threads

    def find(pixels: np.ndarray) -> Any:
        with lock:
            return function(pixels)

    # Nothing says that a function does tomorrow what it did today, so no detections of it are reused.
    stage = Stage(architecture="foreign", backbone="function", sha256=uuid.uuid4().hex)
    with validating(name):
        return CallableModel(Path(), Settings(mpp=mpp, **settings).config(name, stage), find)


def packed_onnx(name: str, graph: bytes, settings: OnnxSettings) -> tuple[ModelConfig, dict[str, bytes]]:
    """The config and the files of its model folder, once it has run on a trial image."""
    network = OnnxDetector(name, graph, settings)
    with validating(name):
        settings = OnnxSettings(**{**dict(settings), "input_px": network.side_px or settings.input_px})
    _rows(name, network, np.full((settings.input_px, settings.input_px, 3), (215, 150, 195), np.uint8))
    # In the place of weights, so that the folder's hashes cover them.
    stored = safetensors.numpy.save(
        {"settings": np.frombuffer(settings.model_dump_json().encode(), np.uint8)}
    )
    sha256, graph_sha256 = (hashlib.sha256(each).hexdigest() for each in (stored, graph))
    stage = Stage(architecture="foreign", backbone="onnx", sha256=sha256, graph_sha256=graph_sha256)
    return settings.config(name, stage), {"detector.safetensors": stored, "detector.onnx": graph}


def finder(model: Model) -> Callable[[np.ndarray, float], list[np.ndarray]]:
    """For a `Detector`. An image of another size than the model takes is padded, or cut into windows."""
    name, step = model.config.name, model.config.tile_px
    if isinstance(model, CallableModel):
        find, side = model.find, step + 2 * _HALO_PX
    else:
        settings = OnnxSettings.model_validate_json(model.weights("detector")["settings"].tobytes())
        find, side = OnnxDetector(name, model.graph("detector"), settings), settings.input_px

    def in_image(image: np.ndarray, border_px: float) -> np.ndarray:
        size, found = np.array(image.shape[1::-1]), []
        for corner in map(np.array, product(*(range(0, max(1, n - 2 * _HALO_PX), step) for n in size))):
            window = np.full((side, side, 3), 255, np.uint8)
            part = image[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
            window[: part.shape[0], : part.shape[1]] = part
            rows = _rows(name, find, window) + np.r_[corner, 0]
            low = np.where(corner, corner + _HALO_PX - 4, border_px)
            high = np.where(
                corner + step + 2 * _HALO_PX < size, corner + step + _HALO_PX + 4, size - border_px
            )
            found.append(rows[((rows[:, :2] >= low) & (rows[:, :2] <= high)).all(1)])
        return np.vstack(found)

    return lambda images, border_px=0: [in_image(each, border_px) for each in images]  # type: ignore[misc]


def _rows(name: str, find: FindPoints, pixels: np.ndarray) -> np.ndarray:
    found, remedy = find(pixels), "Have it give a row of x, y and confidence for each figure"
    try:
        rows = np.array(found, float)
    except (TypeError, ValueError):
        raise MitocountError(name, "what it gives is no table of numbers", remedy) from None
    if not rows.size:
        return np.empty((0, 3))
    if rows.ndim != 2 or rows.shape[1] not in (2, 3) or not np.isfinite(rows).all():
        raise MitocountError(name, f"it gives an array of shape {rows.shape}, or one with NaN", remedy)
    rows = rows if rows.shape[1] == 3 else np.column_stack([rows, np.ones(len(rows))])
    if rows[:, 2].min() < 0 or rows[:, 2].max() > 1:
        raise MitocountError(name, "it gives confidences outside 0 to 1", remedy)
    return rows
