"""Running somebody else's ONNX detector, by the small config that says what its output means."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import Field

from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.models.peaks import sigmoid
from mitocount.models.runtime import graph_session

_PEAK_UM = 5
_LEAST_SCORE = 0.01
_TYPES = {"tensor(uint8)": np.uint8, "tensor(float16)": np.float16, "tensor(float)": np.float32}
_Positive = Annotated[float, Field(gt=0)]


class Reading(Record):
    mpp: float = Field(ge=0.1, le=1)
    output: Literal["heatmap", "logits", "points", "boxes"]
    channel: int | None = Field(None, ge=0)  # or the label, of mitoses among several classes
    # For a network that takes floats: it gets (pixels / 255 - mean) / std.
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[_Positive, _Positive, _Positive] = (1, 1, 1)


class OnnxDetector:
    """The graph says how pixels are laid out, and the settings what its output means."""

    def __init__(self, name: str, graph: bytes, settings: Reading) -> None:
        self.name, self.settings = name, settings
        self.session = self._guarded(graph_session, graph)
        first, *others = self.session.get_inputs()
        self.input, shape = first, list(first.shape)
        if others or len(shape) not in (3, 4) or 3 not in (shape[-3], shape[-1]) or first.type not in _TYPES:
            raise self._fault(f"it takes {first.type} of shape {shape}", "Export it to take one RGB image")
        self.channels_first = shape[-3] == 3
        sides = {
            each for each in (shape[-2:] if self.channels_first else shape[-3:-1]) if isinstance(each, int)
        }
        if len(sides) > 1:
            raise self._fault(f"it takes images of shape {shape}", "Export it for square images")
        self.side_px = min(sides, default=None)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        settings, given = self.settings, pixels
        if _TYPES[self.input.type] != np.uint8:
            given = ((pixels / np.float32(255) - settings.mean) / settings.std).astype(
                _TYPES[self.input.type]
            )
        given = np.moveaxis(given, -1, 0) if self.channels_first else given
        given = np.ascontiguousarray(given[None] if len(self.input.shape) == 4 else given)
        outputs = self._guarded(self.session.run, None, {self.input.name: given})
        if settings.output in ("heatmap", "logits"):
            return self._peaks(np.squeeze(outputs[0]), len(pixels))
        named = {each.name: value for each, value in zip(self.session.get_outputs(), outputs, strict=True)}
        rows, columns = outputs[0], 3 if settings.output == "points" else 5
        if {"boxes", "scores"} <= named.keys():  # as torchvision's detectors are exported
            rows = np.column_stack([named["boxes"].reshape(-1, 4), named["scores"].ravel()])
            if "labels" in named:
                rows = rows[named["labels"].ravel() == (1 if settings.channel is None else settings.channel)]
        if rows.shape[-1:] != (columns,):
            raise self._fault(f"its output has the shape {rows.shape}, not rows of {columns} numbers")
        rows = rows.reshape(-1, columns)
        return rows if columns == 3 else np.column_stack([(rows[:, :2] + rows[:, 2:4]) / 2, rows[:, 4]])

    def _peaks(self, maps: np.ndarray, side_px: int) -> np.ndarray:
        channel = self.settings.channel
        if maps.ndim == 3:
            maps = np.moveaxis(maps, int(np.argmin(maps.shape)), 0)
            if channel is None or channel >= len(maps):
                raise self._fault(
                    f"it gives {len(maps)} maps", "Name that of mitoses as `channel` in the config, from 0"
                )
            maps = maps[channel]
        if maps.ndim != 2 or maps.shape[0] != maps.shape[1]:
            raise self._fault(f"its output has the shape {maps.shape}, which is no map of the image")
        scores = np.ascontiguousarray(sigmoid(maps) if self.settings.output == "logits" else maps, np.float32)
        if not (scores.min() >= 0 and scores.max() <= 1 + 1e-4):
            raise self._fault("its map has values outside 0 to 1", "Set `output` to logits in the config")
        cell_px = side_px / len(scores)
        reach = 2 * max(1, round(_PEAK_UM / self.settings.mpp / cell_px)) + 1
        is_top = (scores >= cv2.dilate(scores, np.ones((reach, reach)))) & (scores >= _LEAST_SCORE)
        # A saturated map has plateaus, and each is one figure.
        count, labels, _, centres = cv2.connectedComponentsWithStats(is_top.astype(np.uint8))
        best = np.zeros(count)
        best[np.asarray(labels, int)[is_top]] = scores[is_top].clip(max=1)
        return np.column_stack([(centres + 0.5) * cell_px, best])[1:]

    def _guarded(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except Exception as error:  # ONNX Runtime's errors share no other base
            cause = f"ONNX Runtime cannot run it ({str(error).splitlines()[0].split(' : ')[-1][:200]})"
            raise self._fault(cause, "Export it again as one file, and check `input_px`") from error

    def _fault(self, cause: str, remedy: str = "Check `output` in the config") -> MitocountError:
        return MitocountError(self.name, cause, remedy)
