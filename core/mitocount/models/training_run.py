"""How a model was trained, which is stored beside it."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mitocount.base.documents import Document, Record
from mitocount.models.folder import Model

RUN_FILE = "training.json"


_BACKBONE = r"^\w[\w.]*$"


class TrainingPlan(Record):
    """None is left to the recipe, or to the model to start from."""

    recipe: Literal["fast", "faster-rcnn", "retinanet"] | None = None
    backbone: str | None = Field(None, pattern=_BACKBONE)
    epochs: int | None = Field(None, ge=0)
    second_stage: Literal["none", "patch", "fast", "densenet"] | None = None
    second_backbone: str | None = Field(None, pattern=_BACKBONE)
    second_epochs: int | None = Field(None, ge=0)
    start_from: str | None = None
    random_start: bool = False
    magnification: Literal[20, 40] | None = None
    patch_px: int = Field(512, ge=64, le=1024, multiple_of=32)
    thresholds: Literal["density", "paper"] = "density"
    screening: Path | None = None
    validate_on: tuple[str, ...] = Field((), exclude_if=lambda cases: not cases)  # runs keep their identity
    fold: Literal[1, 2, 3] | None = None
    seed: int = Field(0, ge=0, lt=2**32)


class Run(Document):
    """Stored beside a trained model, so that the run can be repeated on a refined dataset."""

    plan: TrainingPlan
    identity: str
    dataset_revision: int
    versions: dict[str, str]


def stored_run(model: Model) -> Run | None:
    return Run.load(path) if (path := model.folder / RUN_FILE).exists() else None
