"""An evaluation in words, and as a page."""

import json
from collections import defaultdict
from datetime import date
from importlib.metadata import version
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from mitocount.base.files import write_files
from mitocount.base.pages import data_url, render
from mitocount.evaluation import plots
from mitocount.evaluation.comparing import Comparison, Difference
from mitocount.evaluation.counts import count_agreement
from mitocount.evaluation.scoring import Evaluation, Mistake
from mitocount.slides.pictures import THUMBNAIL_UM

REPORT_FILE, FIGURES_FILE = "evaluation.html", "evaluation.json"
NAMES = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "false_alarms_per_mm2": "False alarms per mm²",
}
_MOST_SHOWN, _MOST_ROWS = 42, 300


def figure_text(evaluation: Evaluation, key: str) -> str:
    """With its interval. A dash where there is nothing to divide."""
    hits, alarms, misses = evaluation.counts
    rests_on = {"f1": hits + alarms + misses, "precision": hits + alarms, "recall": hits + misses}
    if key not in evaluation.intervals or not rests_on.get(key, 1):
        return "–"
    digits, (low, high) = 3 if key in rests_on else 1, evaluation.intervals[key]
    return f"{getattr(evaluation, key):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def difference_text(difference: Difference, key: str = "f1") -> str:
    form = "+.1f" if key == "false_alarms_per_mm2" else "+.3f"
    return f"{difference.value:{form}} ({difference.low:{form}} to {difference.high:{form}})"


def conclusions(comparison: Comparison) -> list[str]:
    first, sentences = next(iter(comparison.models)), []
    for name, found in comparison.differences.items():
        f1 = found["f1"]
        verdict = f"These images cannot tell {name} from {first}"
        if f1.low > 0 or f1.high < 0:
            verdict = f"{name} is {'better' if f1.low > 0 else 'worse'} than {first}"
        sentences.append(f"{verdict}: the paired difference in F1 is {difference_text(f1)}.")
    return sentences


def counts_text(evaluation: Evaluation) -> str:
    found = count_agreement(evaluation.slides)
    text = f"It counts {found['calls']:,} where {found['mitoses']:,} are marked"
    text += "" if found["count_error"] is None else f" ({100 * found['count_error']:+.0f} %)"
    if found["scored"]:
        text += f", and gives the true score on {found['same_score']:,} of {found['scored']:,} slides"
        small = sum(not each.full_area for each in evaluation.slides)
        text += f" ({small:,} with less tissue than the counting area)" if small else ""
    return f"{text}."


def summary(comparison: Comparison) -> str:
    parts = []
    for name, evaluation in comparison.models.items():
        counts = evaluation.counts
        lines = [f"{name} on {comparison.against}, with 95 % intervals"]
        lines += [
            f"{NAMES[key]:<22}{figure_text(evaluation, key)}" for key in NAMES if key in evaluation.intervals
        ]
        lines.append(
            f"Hits {counts.hits:,}, false alarms {counts.false_alarms:,}, misses {counts.misses:,}, "
            f"{evaluation.rule.describe()}"
        )
        lines.append(counts_text(evaluation))
        if best := evaluation.curve.best():
            lines.append(
                f"In hindsight, a threshold of {best[0]:g} would give F1 {best[1].figures()['f1']:.3f}"
            )
        parts.append("\n".join(lines))
    return "\n\n".join([*parts, *conclusions(comparison)])


def write_report(comparison: Comparison, folder: Path) -> Path:
    models = comparison.models
    page = render(
        "evaluation/report.html",
        comparison=comparison,
        models=models,
        first=comparison.first,
        names=NAMES,
        figure_text=figure_text,
        difference_text=difference_text,
        counts_text=counts_text,
        conclusions=conclusions(comparison),
        agreements={name: count_agreement(each.slides) for name, each in models.items()},
        curves=_url(plots.curves(models)),
        count_plot=_url(plots.counts(models)),
        thresholds={name: _url(plots.thresholds(each)) for name, each in models.items()},
        galleries=[
            (name, title, len(mistakes), _gallery(mistakes))
            for name, each in models.items()
            for title, mistakes in (
                ("Misses", _in_turn(each.misses)),
                ("False alarms, surest first", each.false_alarms),
            )
        ],
        thumbnail_um=THUMBNAIL_UM,
        most_rows=_MOST_ROWS,
        made=f"{date.today()}, version {version('mitocount')}",
    )
    write_files(
        {folder / REPORT_FILE: page, folder / FIGURES_FILE: json.dumps(comparison.as_json(), indent=2)}
    )
    return folder / REPORT_FILE


def _url(svg: bytes | None) -> str | None:
    return data_url("image/svg+xml", svg) if svg else None


def _by_image(mistakes: list[Mistake]) -> list[list[Mistake]]:
    parts = defaultdict(list)
    for each in mistakes:
        parts[each.view.name].append(each)
    return list(parts.values())


def _in_turn(mistakes: list[Mistake]) -> list[Mistake]:
    """So that one slide does not fill a gallery."""
    return list(filter(None, chain.from_iterable(zip_longest(*_by_image(mistakes)))))


def _gallery(mistakes: list[Mistake]) -> list[tuple[Mistake, str]]:
    shown, pictures = [each for each in mistakes if each.view.pictures][:_MOST_SHOWN], dict[int, bytes]()
    for own in _by_image(shown):
        assert own[0].view.pictures
        pictures |= dict(
            zip(map(id, own), own[0].view.pictures(np.array([e.xy_um for e in own])), strict=True)
        )
    return [(each, data_url("image/jpeg", pictures[id(each)])) for each in shown]
