"""The plots of an evaluation, as SVG. Each is None where there is nothing to draw."""

import io
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from mitocount.evaluation.metrics import rates
from mitocount.evaluation.scoring import FROC_PER_MM2, Evaluation

_LINES = {"precision": ("#0072b2", "--"), "recall": ("#e69f00", "-."), "f1": ("#1d232b", "-")}
_MODELS = (("#0072b2", "o"), ("#d55e00", "^"), ("#009e73", "s"), ("#cc79a7", "D"))
_TICKS = (0, 1, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000)


def thresholds(evaluation: Evaluation) -> bytes | None:
    """Where confidences crowd toward 1, the axis is of logits."""
    curve = evaluation.curve
    if not (best := curve.best()):
        return None
    figure, (axes,) = _figure(7, 3, 1)
    steps = curve.thresholds
    if is_crowded := steps.min() > 0 and steps.max() <= 1 and np.median(steps) > 0.9:
        steps = steps.clip(max=0.99995)
    for key, values in rates(curve.counts).items():
        colour, dashes = _LINES[key]
        axes.step(steps, values, where="post", color=colour, linestyle=dashes, label=key.capitalize())
    if evaluation.threshold is not None:
        axes.axvline(evaluation.threshold, color="#009e73", label="The model's threshold")
    axes.plot(
        min(best[0], steps.max()),
        best[1].figures()["f1"],
        "o",
        color="#b2182b",
        label="Best F1, in hindsight",
    )
    axes.set(xlabel="Threshold", ylim=(0, 1.02), xscale="logit" if is_crowded else "linear")
    if is_crowded:
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    return _svg(figure, axes)


def curves(models: Mapping[str, Evaluation]) -> bytes | None:
    """Precision against recall, and FROC where the area is known."""
    if not (ranked := {name: each for name, each in models.items() if len(each.curve.thresholds)}):
        return None
    has_area = all(each.area_mm2 for each in ranked.values())
    figure, (left, *others) = _figure(9 if has_area else 5.5, 3.4, 1 + has_area)
    for (name, each), (colour, marker) in zip(ranked.items(), cycle(_MODELS)):
        course = rates(each.curve.counts)
        left.step(
            np.r_[0, course["recall"]], np.r_[course["precision"][0], course["precision"]], color=colour
        )
        left.plot(each.recall, each.precision, marker, color=colour, label=_label(name), clip_on=False)
        for right in others:
            alarms = each.curve.counts[:, 1] / each.area_mm2
            right.step(np.r_[0, alarms], np.r_[0, course["recall"]], where="post", color=colour)
            right.plot(each.false_alarms_per_mm2, each.recall, marker, color=colour, clip_on=False)
    left.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    for right in others:
        most = 2 * max(FROC_PER_MM2[-1], *(each.false_alarms_per_mm2 or 0 for each in ranked.values()))
        right.set_xscale("function", functions=(_root, np.square))
        right.set(
            xlabel="False alarms per mm²",
            ylabel="Recall",
            ylim=(0, 1.02),
            xticks=_ticks(most),
            xlim=(0, most),
        )
    return _svg(figure, left)


def counts(models: Mapping[str, Evaluation]) -> bytes | None:
    """On square-root axes, where a few high counts do not crowd the rest into a corner."""
    slides = next(iter(models.values())).slides
    if len(slides) < 2:
        return None
    figure, (axes,) = _figure(5.5, 3.8, 1)
    of_hotspot, most = slides[0].count is not None, 5.0
    for (name, each), (colour, marker) in zip(models.items(), cycle(_MODELS)):
        pairs = np.array(
            [(s.true_count, s.count) if of_hotspot else (s.mitoses, s.calls) for s in each.slides]
        )
        axes.plot(*pairs.T, marker, color=colour, alpha=0.6, label=_label(name), clip_on=False)
        most = max(most, 1.1 * pairs.max())
    axes.plot((0, most), (0, most), color="#59636e", linewidth=0.8, zorder=1, label="Equal")
    for scale in (axes.set_xscale, axes.set_yscale):
        scale("function", functions=(_root, np.square))
    what = "hotspot count" if of_hotspot else "count"
    axes.set(xticks=_ticks(most), yticks=_ticks(most), xlim=(0, most), ylim=(0, most), box_aspect=1)
    axes.set(xlabel=f"True {what}", ylabel=f"Automatic {what}")
    return _svg(figure, axes)


def _root(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(values, 0))


def _ticks(most: float) -> list[int]:
    return [tick for tick in _TICKS if tick == 0 or most / 60 <= tick <= most]


def _label(name: str) -> str:
    """Matplotlib would read dollars as a formula, and hide a name that starts with an underscore."""
    return " " + name[-30:].replace("$", r"\$")


def _figure(width: float, height: float, panels: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _svg(figure: Any, labelled: Any) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*labelled.get_legend_handles_labels(), loc="outside right center", frameon=False)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    return drawn.getvalue()
