"""Where a project's slides are counted: on this machine, or on a server."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mitocount.frames import PixelSize
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.folder import Model
from mitocount.progress import Progress
from mitocount.regions import Outline
from mitocount.results.result import Result
from mitocount.scoring.schemes import Scheme

if TYPE_CHECKING:
    from mitocount.detection.detector import Detector


class Counter(Protocol):
    def accepts(self, stored: Result) -> bool:
        """Whether its detections can stand. They do unless another model was asked for."""

    def count(
        self,
        slide: Path,
        pixel_size: PixelSize | None,
        outline: Outline | None,
        scheme: Scheme,
        settings: SearchSettings,
        earlier: Result | None,
        progress: Progress,
    ) -> Result: ...


class LocalCounter:
    def __init__(self, model: str | Path | Model | None = None, device: str | None = None) -> None:
        self._model, self._device = model, device

    @cached_property
    def _detector(self) -> "Detector":
        from mitocount.detection.detector import load_detector

        return load_detector(self._model, self._device)

    def accepts(self, stored: Result) -> bool:
        return self._model is None or stored.model.sha256 == self._detector.model.sha256

    def count(
        self,
        slide: Path,
        pixel_size: PixelSize | None,
        outline: Outline | None,
        scheme: Scheme,
        settings: SearchSettings,
        earlier: Result | None,
        progress: Progress,
    ) -> Result:
        from mitocount.pipeline import count_source
        from mitocount.slides.opening import open_slide

        with open_slide(slide, pixel_size) as source:
            return count_source(
                source,
                self._detector,
                outline,
                scheme,
                settings,
                earlier=earlier,
                known=earlier,
                progress=progress,
            )
