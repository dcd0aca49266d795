"""An evaluation in words, and as a page."""

import json
from pathlib import Path

from mitocount.base.files import write_files
from mitocount.base.pages import data_url, render
from mitocount.evaluation.pictures import threshold_plot
from mitocount.evaluation.scoring import Evaluation, Mistake
from mitocount.slides.pictures import THUMBNAIL_UM

REPORT_FILE, FIGURES_FILE = "evaluation.html", "evaluation.json"
_MOST_SHOWN = 60
_NAMES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}


def summary(evaluation: Evaluation) -> str:
    counts, figures = evaluation.counts, evaluation.counts.figures()
    lines = [
        f"{name:<10}{figures[key]:.3f}  (95 % interval {low:.3f} to {high:.3f})"
        for key, name in _NAMES.items()
        for low, high in [evaluation.intervals[key]]
    ]
    lines.append(
        f"Hits {counts.hits:,}, false alarms {counts.false_alarms:,}, misses {counts.misses:,}, "
        f"{evaluation.rule.describe()}"
    )
    if best := evaluation.curve.best():
        lines.append(f"In hindsight, a threshold of {best[0]:g} would give F1 {best[1].figures()['f1']:.3f}")
    return "\n".join(lines)


def write_report(evaluation: Evaluation, title: str, folder: Path) -> Path:
    curve = evaluation.curve
    page = render(
        "evaluation/report.html",
        title=title,
        evaluation=evaluation,
        names=_NAMES,
        plot=curve.best() and data_url("image/svg+xml", threshold_plot(curve, evaluation.threshold)),
        galleries=[
            ("Misses", len(evaluation.misses), _gallery(evaluation.misses)),
            ("False alarms, surest first", len(evaluation.false_alarms), _gallery(evaluation.false_alarms)),
        ],
        thumbnail_um=THUMBNAIL_UM,
    )
    write_files(
        {folder / REPORT_FILE: page, folder / FIGURES_FILE: json.dumps(evaluation.as_json(), indent=2)}
    )
    return folder / REPORT_FILE


def _gallery(mistakes: list[Mistake]) -> list[tuple[Mistake, str]]:
    shown = [(each, each.view.picture) for each in mistakes if each.view.picture][:_MOST_SHOWN]
    return [(each, data_url("image/jpeg", picture(each.xy_um))) for each, picture in shown]
