"""What to train: the user's options, completed from the recipe or from the model to start from."""

from typing import NamedTuple

from mitocount.base.errors import MitocountError
from mitocount.base.frames import MAGNIFICATIONS
from mitocount.models.folder import Model
from mitocount.models.training_run import TrainingPlan


class Kind(NamedTuple):
    architecture: str
    backbone: str
    epochs: int
    mpp: float = 0.5


RECIPES = {
    "fast": Kind("point", "mobilenetv2_100.ra_in1k", 8),
    "faster-rcnn": Kind("faster-rcnn", "resnet50.coco", 30),
    "retinanet": Kind("retinanet", "resnet18.a1_in1k", 30, 0.25),
}
SECOND_STAGES = {
    "patch": Kind("patch", "resnet18.tv_in1k", 8),
    "fast": RECIPES["fast"],
    "densenet": Kind("features", "densenet161.tv_in1k", 0),
}
SMALL = ("fast", "patch")  # the recipes whose networks get a graph for the CPU


class StagePlan(NamedTuple):
    recipe: str
    architecture: str
    backbone: str
    epochs: int
    origin: Model | None  # whose stage of the same name is fine-tuned


def stages_of(plan: TrainingPlan, origin: Model | None) -> tuple[float, StagePlan, StagePlan | None]:
    """The pixel size, the detector and the judge."""
    first = _stage(RECIPES, plan.recipe, plan.backbone, plan.epochs, origin, "detector")
    if origin and not first.origin:
        cause = f"its detector is no {first.recipe} network on {first.backbone}"
        raise MitocountError(plan.start_from, cause, "Leave out --recipe and --backbone")
    usual_mpp = origin.config.mpp if origin else RECIPES[first.recipe].mpp
    mpp = MAGNIFICATIONS[plan.magnification] if plan.magnification else usual_mpp
    second = None
    if plan.second_stage != "none" and (plan.second_stage or (origin and origin.config.judge)):
        epochs = plan.epochs if plan.second_epochs is None else plan.second_epochs
        second = _stage(SECOND_STAGES, plan.second_stage, plan.second_backbone, epochs, origin, "judge")
    elif plan.second_backbone or plan.second_epochs:
        raise MitocountError("--second-stage", "it is missing", "Choose patch, fast or densenet")
    for stage in filter(None, (first, second)):
        if stage.recipe in SMALL and mpp != RECIPES["fast"].mpp:
            raise MitocountError("--magnification", "the fast network works at 20×", "Choose 20")
        if not (stage.epochs or stage.origin or stage.recipe == "densenet"):
            raise MitocountError("--epochs", "0 would leave a network untrained", "Give at least 1")
    return mpp, first, second


def _stage(
    kinds: dict[str, Kind],
    recipe: str | None,
    backbone: str | None,
    epochs: int | None,
    origin: Model | None,
    name: str,
) -> StagePlan:
    old = getattr(origin.config, name) if origin else None
    if origin and old and not recipe:
        recipe = next((key for key, kind in kinds.items() if kind.architecture == old.architecture), None)
        if recipe is None:
            raise MitocountError(
                origin.config.name, f"no recipe trains {old.architecture}", "Start from fast"
            )
    kind = kinds[recipe := recipe or "fast"]
    if old and old.architecture == kind.architecture and backbone in (None, old.backbone):
        backbone = old.backbone
    else:
        origin = None
    epochs = kind.epochs if epochs is None else epochs
    return StagePlan(recipe, kind.architecture, backbone or kind.backbone, epochs, origin)
