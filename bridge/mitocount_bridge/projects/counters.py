"""Where a project's slides are counted: on this machine, or on a server."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mitocount.annotations.regions import Outline
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.folder import Model, load_model
from mitocount.results.result import Result
from mitocount.scoring.schemes import Scheme

if TYPE_CHECKING:
    from mitocount_bridge.client import Client, Send


@dataclass(frozen=True)
class Order:
    slide: Path
    pixel_size: PixelSize | None
    outline: Outline | None
    scheme: Scheme
    settings: SearchSettings
    earlier: Result | None

    @property
    def earlier_model(self) -> str | None:
        return self.earlier.model.name if self.earlier else None


@dataclass(frozen=True)
class LocalCounter:
    model: str | Path | Model | None = None
    device: str | None = None

    def accepts(self, stored: Result) -> bool:
        """Whether its detections can stand. They do unless another model was asked for."""
        return self.model is None or stored.model.sha256 == load_model(self.model).sha256

    def count(self, order: Order, progress: Progress) -> Result:
        from mitocount.detection.detector import load_detector
        from mitocount.pipeline import count_source
        from mitocount.slides.opening import open_slide

        detector = load_detector(self.model or order.earlier_model, self.device)
        with open_slide(order.slide, order.pixel_size) as source:
            how = order.outline, order.scheme, order.settings
            return count_source(
                source, detector, *how, earlier=order.earlier, known=order.earlier, progress=progress
            )


@dataclass(frozen=True)
class ServerCounter:
    client: "Client"
    model: str | None = None
    send: "Send" = "auto"

    def accepts(self, stored: Result) -> bool:
        return self.model in (None, stored.model.name)

    def count(self, order: Order, progress: Progress) -> Result:
        return self.client.count(
            order.slide,
            tumor=order.outline,
            mpp=order.pixel_size,
            scheme=order.scheme,
            model=self.model or order.earlier_model,
            earlier=order.earlier,
            send=self.send,
            progress=progress,
            **dict(order.settings),
        )


Counter = LocalCounter | ServerCounter
