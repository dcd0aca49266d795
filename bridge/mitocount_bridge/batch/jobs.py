"""What a worker is told: one slide, and the settings that the whole cohort shares."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import Role
from mitocount.base.documents import Record
from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize
from mitocount.figures.scan import SlideInfo
from mitocount.hotspots.settings import Method
from mitocount.results.recounting import Wishes
from mitocount.scoring.schemes import Scheme
from mitocount_bridge.projects.cohort import Scored
from mitocount_bridge.projects.tables import file_name

SLIDES_FOLDER = "slides"


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(
        content.encode(errors="backslashreplace") if isinstance(content, str) else content
    ).hexdigest()


@dataclass(frozen=True)
class InProject:
    """What a project holds of an image."""

    result: str | None  # as JSON, which takes far less memory
    scored: Scored | None
    case_scheme: Scheme | None


@dataclass(frozen=True)
class SlideJob:
    name: str  # as the tables show it; no two jobs share one
    slide: Path
    case: str | None = None
    outline: Path | Outline | None = None
    pixel_size: PixelSize | None = None
    mpp_rule: MppRule = "agree"
    wishes: Wishes | None = None  # the cohort's, with its case and that case's scheme
    project: InProject | None = None
    fault: MitocountError | None = None  # known before any counting

    def folder(self, out: Path) -> Path:
        return out / SLIDES_FOLDER / file_name(self.name)


class CohortSettings(Record):
    """All that decides a result, apart from its job."""

    version: str
    model_sha256: str  # of the model that was given, else of the bundled one
    methods: tuple[Method, ...]  # each gets columns of its own
    class_roles: dict[str, Role]


@dataclass(frozen=True)
class Setup:
    settings: CohortSettings
    out: Path
    model: str | Path | None  # the bundled one by its name, as each worker has it in a place of its own
    device: str | None
    unclaimed: tuple[tuple[Path, SlideInfo], ...] = ()  # reviews in `out` under names that no job has
