"""`evaluate`: of models on annotated slides or on a dataset, or of a file of predictions."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from mitocount.annotations.roles import ClassRoles, given_roles
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.progress import Progress, silent
from mitocount.datasets.cases import read_case_table
from mitocount.datasets.layout import BOX_UM, read_manifest
from mitocount.datasets.sources import Source, paired_sources
from mitocount.evaluation.comparing import Comparison
from mitocount.evaluation.datasets import evaluate_dataset
from mitocount.evaluation.files import evaluate_files
from mitocount.evaluation.report import write_report
from mitocount.evaluation.scoring import Evaluation
from mitocount.evaluation.slides import Terms, evaluate_slides
from mitocount.evaluation.views import Rule
from mitocount.models.folder import Model, load_model
from mitocount.scoring.schemes import Scheme, load_scheme

Place: TypeAlias = str | Path
AnyModel: TypeAlias = Place | Model | Callable[..., Any] | None


def evaluate(
    truth: Place | Sequence[Source] | None = None,
    images: Place | Sequence[Place] = (),
    *,
    model: AnyModel = None,
    **options: Any,
) -> Evaluation:
    """Score one model, or `predictions=`. The options are those of `compare`."""
    return compare(truth, images, models=() if model is None else [model], **options).first


def compare(
    truth: Place | Sequence[Source] | None = None,
    images: Place | Sequence[Place] = (),
    *,
    models: Sequence[AnyModel] = (),
    predictions: Place | None = None,
    dataset: Place | None = None,
    split: str = "test",
    fold: int | None = None,
    mpp: float | None = None,
    override_mpp: bool = False,
    classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    cases: Place | None = None,
    scheme: Place | Scheme = "nottingham",
    match: Literal["distance", "iou"] = "distance",
    box_um: float | None = None,
    unseen_only: bool = False,
    device: str | None = None,
    out: Place | None = None,
    title: str = "the annotated slides",
    notes: Sequence[str] = (),
    progress: Progress = silent,
) -> Comparison:
    """Score models on the `images` that have a `truth`, or on a `dataset`. With `out`, it writes the page."""
    try:
        paths = [Path(images)] if isinstance(images, Place) else [Path(each) for each in images]
    except TypeError:
        raise MitocountError(
            "images", "they are not files or folders", "Save them, and give their paths"
        ) from None
    classes = [classes] if isinstance(classes, str) else classes
    with validating("the options"):
        usual_um = read_manifest(Path(dataset)).box_um if dataset else BOX_UM
        rule = Rule(by=match, box_um=usual_um if box_um is None else box_um)
    if out and Path(out).is_file():
        raise MitocountError(out, "it is a file", "Name a folder for the report")
    table = read_case_table(Path(cases)) if cases else None
    if dataset and not (truth or predictions or paths):
        found = evaluate_dataset(
            _named(models), Path(dataset), rule, split, fold, unseen_only, device, progress
        )
        against = f"{Path(dataset).absolute().name} ({split})"
    elif isinstance(truth, Place) and predictions and mpp is not None and not (dataset or models):
        scored = evaluate_files(
            Path(truth),
            Path(predictions),
            mpp,
            rule,
            classes=classes,
            cases=table,
            images=paths,
            class_roles=given_roles(class_roles),
            mpp_rule="override" if override_mpp else "agree",
        )
        found, against = Comparison({Path(predictions).name: scored}), Path(truth).name
    elif truth and not (dataset or predictions) and (paths or not isinstance(truth, Place)):
        named, against, unpaired = _named(models), title, list[str]()
        if isinstance(truth, Place):
            against = Path(truth).absolute().name
            truth, unpaired = paired_sources(Path(truth), paths, Path(cases) if cases else None)
        mpp_rule: Any = "override" if override_mpp else "agree" if len(truth) == 1 else "fill"
        terms = Terms(
            rule, load_scheme(scheme), classes, table, mpp, mpp_rule, unseen_only, given_roles(class_roles)
        )
        found = evaluate_slides(truth, named, terms, [*notes, *unpaired], device, progress)
    else:
        remedy = "Give truth and images; or truth, predictions and mpp; or a dataset"
        raise MitocountError("evaluate", "it cannot tell what to score", remedy)
    found = replace(found, against=against)
    if out:
        write_report(found, Path(out))
    return found


def _named(models: Sequence[Any]) -> dict[str, Model]:
    """Names and folders as they were given. Two callables may share a name."""
    named: dict[str, Model] = {}
    for number, each in enumerate([models] if isinstance(models, str) else models or [None], 1):
        model = load_model(each)
        name = str(each) if isinstance(each, Place) else model.config.name
        named[f"{name} ({number})" if name in named else name] = model
    return named
