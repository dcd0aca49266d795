"""Where a project's slides are counted: on this machine, or on a server."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mitocount.base.progress import Progress
from mitocount.models.folder import Model
from mitocount.results.recounting import Wishes
from mitocount.results.result import Result

if TYPE_CHECKING:
    from mitocount.slides.slide import Slide
    from mitocount_bridge.client import Client, Send


@dataclass(frozen=True)
class LocalCounter:
    model: str | Path | Model | None = None
    device: str | None = None

    def count(
        self, source: "Slide", path: Path | None, wishes: Wishes, earlier: Result | None, progress: Progress
    ) -> Result:
        from mitocount.detection.detector import load_detector
        from mitocount.pipeline import count_source

        return count_source(
            source,
            wishes.but(model=str(self.model) if self.model else None),
            earlier=earlier,
            detector_for=lambda name: load_detector(self.model or name, self.device),
            progress=progress,
        )


@dataclass(frozen=True)
class ServerCounter:
    client: "Client"
    model: str | None = None
    send: "Send" = "auto"

    def count(
        self, source: "Slide", path: Path | None, wishes: Wishes, earlier: Result | None, progress: Progress
    ) -> Result:
        """`path` is None where only QuPath can read the pixels."""
        return self.client.count_source(
            source,
            wishes.but(model=self.model),
            earlier=earlier,
            path=path,
            send=self.send if path else "tiles",
            progress=progress,
        )


Counter = LocalCounter | ServerCounter
