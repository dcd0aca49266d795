"""Two counts against each other. Most counts are low and a few very high, so the axes are logarithmic."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mitocount.scoring.schemes import Scheme
from mitocount.survival import wording
from mitocount.survival.canvas import COLOURS, canvas
from mitocount.survival.findings import CountAgreement

Pairs = tuple[np.ndarray, np.ndarray]
_MOST_TICKS = 10


def scatter(
    labels: tuple[str, str], pairs: Pairs, found: CountAgreement, scheme: Scheme, *, by_score: bool
) -> Figure:
    figure, axes = canvas(3, 3, xlabel=labels[0], ylabel=labels[1])
    end = max(np.max(pairs), 1) * 1.2
    _logarithmic(axes, "y", -0.2, end)
    for least in scheme.least_counts[1:]:
        for line in (axes.axhline,) if by_score else (axes.axhline, axes.axvline):
            line(least - 0.5, color="lightgrey", linewidth=0.8, zorder=0)
    if by_score:
        scores = [band.score for band in scheme.bands]
        axes.set(xticks=scores, xlim=(scores[0] - 0.5, scores[-1] + 0.5))
    else:
        _logarithmic(axes, "x", -0.2, end)
        axes.plot([0, end], [0, end], ":", color="grey", label="Equal counts")
        axes.legend(loc="upper left")
    _dots(axes, *pairs)
    if found.spearman:
        axes.set_title(f"Spearman {wording.interval(found.spearman)}")
    return figure


def differences(labels: tuple[str, str], pairs: Pairs, found: CountAgreement) -> Figure:
    figure, axes = canvas(3, 3, xlabel="Mean of the two counts", ylabel=f"{labels[1]} less {labels[0]}")
    means, less = np.mean(pairs, axis=0), pairs[1] - pairs[0]
    reach = max(np.abs(less).max(), 1)
    if lines := found.bland_altman:
        for line, dash in ((lines.bias, "-"), (lines.lower_limit, "--"), (lines.upper_limit, "--")):
            axes.axhline(line.value, linestyle=dash, color=COLOURS[2], linewidth=1)
            axes.axhspan(line.low, line.high, color=COLOURS[2], alpha=0.12, linewidth=0)
            reach = max(reach, abs(line.value))
        limits = f"{lines.lower_limit.value:z.1f} to {lines.upper_limit.value:z.1f}"
        axes.set_title(f"Bias {lines.bias.value:z.1f}, limits {limits}")
    _logarithmic(axes, "x", -0.2, max(means.max(), 1) * 1.2)
    _logarithmic(axes, "y", -1.3 * reach, 1.3 * reach)
    _dots(axes, means, less)
    return figure


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Whole numbers coincide, so a dot's area stands for its cases."""
    places, cases = np.unique(np.column_stack([x, y]), axis=0, return_counts=True)
    area = np.maximum(cases * min(9, 200 / cases.max()), 3)
    axes.scatter(places[:, 0], places[:, 1], s=area, color=COLOURS[0], alpha=0.5, linewidths=0)


def _logarithmic(axes: Axes, axis: Literal["x", "y"], low: float, high: float) -> None:
    """log(1 + n), mirrored below 0."""
    for steps in ((1, 2, 5), (1, 3), (1,)):
        sizes = [step * 10**power for power in range(13) for step in steps]
        ticks = [tick for tick in (*(-size for size in sizes[::-1]), 0, *sizes) if low <= tick <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    functions = (lambda n: np.sign(n) * np.log1p(np.abs(n)), lambda at: np.sign(at) * np.expm1(np.abs(at)))
    getattr(axes, f"set_{axis}scale")("function", functions=functions)
    axes.set(**{f"{axis}ticks": ticks, f"{axis}lim": (low, high)})
