"""The study's figures, each as SVG and as PNG at print resolution."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from mitocount.survival import wording
from mitocount.survival.cohort import Cohort
from mitocount.survival.findings import CountAgreement, CountFindings, CoxModel

# Okabe and Ito's colours, with dashes for print in grey.
_COLOURS = ("#0072b2", "#e69f00", "#b2182b", "#009e73", "#cc79a7", "#56b4e9")
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mitocount",
    "text.parse_math": False,  # a $ in a user's name is no formula
    "text.usetex": False,
}


def draw_figures(cohort: Cohort, name: str, findings: CountFindings) -> dict[str, dict[str, bytes]]:
    """By kind of figure, then by file ending."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {kind: _files(figure) for kind, figure in _figures(cohort, name, findings)}


def _figures(cohort: Cohort, name: str, findings: CountFindings) -> Iterator[tuple[str, Figure]]:
    yield "kaplan-meier", _kaplan_meier(cohort, name, findings)
    if findings.multivariate:
        yield "forest", _forest(name, findings.multivariate)
    if cohort.plan.reference and findings.agreement and findings.agreement.exact_pairs:
        pairs = cohort.counts[cohort.plan.reference].exact_pairs(cohort.counts[name])
        yield "scatter", _scatter(_label(cohort.plan.reference), _label(name), pairs, findings.agreement)
        yield (
            "bland-altman",
            _differences(_label(cohort.plan.reference), _label(name), pairs, findings.agreement),
        )


def _files(figure: Figure) -> dict[str, bytes]:
    svg, png = io.BytesIO(), io.BytesIO()
    box = figure.get_tightbbox().padded(0.1)
    figure.savefig(svg, format="svg", bbox_inches=box, metadata={"Date": None})
    figure.savefig(png, format="png", bbox_inches=box, dpi=300, pil_kwargs={"compress_level": 3})
    return {"svg": svg.getvalue(), "png": png.getvalue()}


def _label(name: str) -> str:
    return textwrap.fill("".join(c if c.isprintable() else " " for c in name), 45)


def _canvas(width: float, height: float, **labels: Any) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    return figure, figure.add_axes((0, 0, 1, 1), **labels)


def _kaplan_meier(cohort: Cohort, name: str, findings: CountFindings) -> Figure:
    figure, axes = _canvas(4.4, 2.8, title=_label(name), xlabel="Years", ylabel="Survival")
    end = cohort.outcomes.years.max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    axes.set(xlim=(0, end * 1.02), ylim=(0, 1.02), xticks=ticks)
    below, groups = axes.get_xaxis_transform(), cohort.groups(name)
    axes.text(-0.06, -0.24, "At risk", transform=axes.transAxes, ha="right", weight="bold")
    for row, (group, colour, dash) in enumerate(zip(findings.groups, cycle(_COLOURS), cycle(_DASHES))):
        outcomes, y = groups.get(group.score), -0.31 - 0.07 * row
        axes.text(-0.06, y, group.label, transform=axes.transAxes, ha="right", color=colour)
        for tick in ticks:
            axes.text(tick, y, str(outcomes.at_risk(tick) if outcomes else 0), transform=below, ha="center")
        if outcomes:
            curve, censored = outcomes.curve, np.unique(outcomes.years[~outcomes.events])
            survival, (low, high) = curve.survival_function_.iloc[:, 0], curve.confidence_interval_.T.values
            axes.step(curve.timeline, survival, dash, where="post", color=colour, label=group.label)
            axes.fill_between(curve.timeline, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
            axes.plot(censored, survival.loc[censored], "|", color=colour, markersize=4, markeredgewidth=0.5)
    axes.legend(
        title=f"Log-rank {wording.p_is(findings.log_rank.p)}" if findings.log_rank else None, loc="best"
    )
    return figure


def _forest(name: str, model: CoxModel) -> Figure:
    rows = len(model.terms)
    figure, axes = _canvas(3, 0.3 * rows + 0.2, title=_label(name), xlabel="Hazard ratio (95% CI)")
    axes.axvline(1, color="grey", linewidth=0.8)
    for row, term in enumerate(model.terms.values()):
        axes.plot([term.low, term.high], [row, row], color=_COLOURS[0])
        axes.plot(term.hazard_ratio, row, "s", color=_COLOURS[0], markersize=4)
        text = f"{wording.hazard_ratio(term)}, {wording.p_is(term.p)}"
        axes.text(1.03, row, text, transform=axes.get_yaxis_transform(), va="center")
    # Very wide intervals run off the axis, and are given in full beside it.
    low = np.clip(min(term.low for term in model.terms.values()) / 1.1, 1e-3, 0.45)
    high = np.clip(max(term.high for term in model.terms.values()) * 1.1, 2.2, 1e3)
    axes.set(xscale="log", xlim=(low, high), ylim=(rows - 0.4, -0.6))
    axes.set_yticks(range(rows), [_label(term) for term in model.terms])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    return figure


def _scatter(
    reference: str, name: str, pairs: tuple[np.ndarray, np.ndarray], found: CountAgreement
) -> Figure:
    figure, axes = _canvas(3, 3, xlabel=reference, ylabel=name)
    axes.plot(*pairs, "o", color=_COLOURS[0], markersize=3, alpha=0.4, markeredgewidth=0)
    end = np.max(pairs) * 1.03 or 1
    axes.plot([0, end], [0, end], ":", color="grey", label="Equality")
    if found.pearson:
        axes.axline(
            (0, (line := np.polyfit(*pairs, 1))[1]), slope=line[0], color=_COLOURS[2], label="Regression"
        )
        axes.set_title(f"r = {wording.interval(found.pearson)}")
    axes.set(xlim=(-end / 50, end), ylim=(-end / 50, end))
    axes.legend(loc="upper left")
    return figure


def _differences(
    reference: str, name: str, pairs: tuple[np.ndarray, np.ndarray], found: CountAgreement
) -> Figure:
    figure, axes = _canvas(3, 3, xlabel="Mean of the two counts", ylabel=f"{name} less {reference}")
    points = np.mean(pairs, axis=0), pairs[1] - pairs[0]
    axes.plot(*points, "o", color=_COLOURS[0], markersize=3, alpha=0.4, markeredgewidth=0)
    if lines := found.bland_altman:
        for line, dash in ((lines.bias, "-"), (lines.lower_limit, "--"), (lines.upper_limit, "--")):
            axes.axhline(line.value, linestyle=dash, color=_COLOURS[2], linewidth=1)
            axes.axhspan(line.low, line.high, color=_COLOURS[2], alpha=0.12, linewidth=0)
        limits = f"{lines.lower_limit.value:z.1f} to {lines.upper_limit.value:z.1f}"
        axes.set_title(f"Bias {lines.bias.value:z.1f}, limits {limits}")
    return figure
