"""Scoring detections and models."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.commands.annotations import with_notes
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount.evaluation.scoring import Evaluation

_OF_FILES = ("truth", "predictions", "mpp", "classes", "cases", "images")


@click.command()
@click.option("--truth", type=options.PATH, help="The true points, in any format that convert reads.")
@click.option("--predictions", type=options.PATH, help="Such as the table from 'mitocount detect'.")
@click.option("--mpp", type=float, help="Pixel size in µm, of both files.")
@click.option("--class", "classes", multiple=True, help="A class of the truth's mitoses, if not Mitosis.")
@click.option("--cases", type=options.PATH, help="A table of slide, case, and perhaps scanner and fold.")
@click.option("--images", type=options.PATH, multiple=True, help="An image or a folder, for the galleries.")
@click.option("--dataset", type=options.PATH, help="Run a model on this dataset instead.")
@click.option("--model", "models", multiple=True, help="Several give their mean.  [default: the bundled one]")
@click.option("--split", type=click.Choice(["test", "val", "train", "all"]), default="test")
@click.option("--fold", type=click.IntRange(1, 3), help="The one that is val.  [default: the model's]")
@click.option(
    "--match", "by", type=click.Choice(["distance", "iou"]), default="distance", help="7.5 µm, or 0.5."
)
@click.option(
    "--box-um", type=float, help="The box around a point, for iou.  [default: the dataset's, or 16]"
)
@options.device
@click.option("--out", type=options.PATH, help="A folder for the report, with its plot and galleries.")
@options.as_json
def evaluate(
    dataset: Path | None,
    models: tuple[str, ...],
    by: str,
    box_um: float | None,
    out: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Give precision, recall and F1: of --predictions against --truth, or of a --model on a --dataset."""
    from mitocount.base.documents import validating
    from mitocount.datasets.layout import BOX_UM, read_manifest
    from mitocount.evaluation.views import Rule

    files = {key: rest.pop(key) for key in _OF_FILES}
    lacking = [f"--{key}" for key in _OF_FILES[:3] if files[key] is None]
    if (dataset or models) and any(files.values()):
        raise click.UsageError("Give either --truth, --predictions and --mpp, or --dataset and --model.")
    if not dataset and lacking:
        raise click.UsageError(f"Missing {'--dataset' if models else ', '.join(lacking)}.")
    with validating("the options"):
        usual_um = read_manifest(dataset).box_um if dataset else BOX_UM
        rule = Rule(by=by, box_um=usual_um if box_um is None else box_um)
    if dataset:
        from mitocount.evaluation.datasets import evaluate_model
        from mitocount.models.folder import load_model

        loaded = {name: load_model(name) for name in models or ("fast",)}
        with progress_bar() as progress:
            found = {
                name: evaluate_model(model, dataset, rule, progress=progress, **rest)
                for name, model in loaded.items()
            }
        against = f"{dataset.absolute().name} ({rest['split']})"
    else:
        from mitocount.evaluation.files import evaluate_files

        found, against = {files["predictions"].name: evaluate_files(rule=rule, **files)}, files["truth"].name
    answer(as_json, *described(found, against, out))


def described(
    found: Mapping[str, "Evaluation"], against: str, out: Path | None
) -> tuple[dict[str, Any], str]:
    """As JSON and as text. With `out`, the reports are written."""
    from mitocount.evaluation.report import summary, write_report
    from mitocount.evaluation.scoring import mean_of

    data, texts = {}, []
    for number, (name, evaluation) in enumerate(found.items(), 1):
        data[name] = evaluation.as_json()
        title = f"{Path(name).name} on {against}"
        text = with_notes(f"{title}\n{summary(evaluation)}", evaluation.notes)
        if out:
            report = write_report(evaluation, title, out if len(found) == 1 else out / str(number))
            data[name]["report"], text = str(report), f"{text}\nReport: {report}"
        texts.append(text)
    if len(found) == 1:
        return data[name], texts[0]
    mean = mean_of(list(found.values()))
    texts.append(f"Mean: F1 {mean['f1']:.3f}, precision {mean['precision']:.3f}, recall {mean['recall']:.3f}")
    return {**mean, "models": data}, "\n\n".join(texts)


COMMANDS = [evaluate]
