"""What a worker is told: one slide, and the recipe that the whole cohort shares."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.files import names_a_device
from mitocount.base.frames import PixelSize
from mitocount.hotspots.settings import Method, SearchSettings
from mitocount.scoring.schemes import Scheme

SLIDES_FOLDER = "slides"


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(
        content.encode(errors="backslashreplace") if isinstance(content, str) else content
    ).hexdigest()


@dataclass(frozen=True)
class SlideJob:
    name: str  # as the tables show it; no two jobs share one
    slide: Path
    case: str | None = None
    outline: Path | Outline | None = None
    pixel_size: PixelSize | None = None
    project_result: str | None = None  # as JSON, which takes far less memory
    fault: MitocountError | None = None  # known before any counting

    def folder(self, out: Path) -> Path:
        """It depends on the name alone, so that adding slides moves no result."""
        if re.fullmatch(r"\w[\w.-]{0,80}\w", self.name, re.ASCII) and not names_a_device(self.name):
            return out / SLIDES_FOLDER / self.name
        readable = re.sub(r"[^\w-]+", "_", self.name, flags=re.ASCII)[-60:]
        return out / SLIDES_FOLDER / f"{readable}-{sha256(self.name)[:8]}"


class CohortSettings(Record):
    """All that decides a result, apart from its job."""

    version: str
    model_sha256: str
    scheme: Scheme
    search: SearchSettings
    methods: tuple[Method, ...]  # each gets columns of its own
    tumor_classes: tuple[str, ...]


@dataclass(frozen=True)
class Setup:
    recipe: CohortSettings
    out: Path
    model_folder: Path | None  # None for the bundled one, which each worker has in a place of its own
    device: str | None
