"""The study's figures, each as SVG and as PNG at print resolution."""

import io
import warnings
from collections.abc import Iterator
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from mitocount.survival import wording
from mitocount.survival.agreement_plots import differences, scatter
from mitocount.survival.canvas import COLOURS, canvas, label
from mitocount.survival.cohort import Cohort
from mitocount.survival.findings import CountFindings, CoxModel

_DASHES = ("-", "--", "-.", ":")  # for print in grey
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
    if cohort.plan.has_follow_up:
        yield "kaplan-meier", _kaplan_meier(cohort, name, findings)
    if findings.multivariate:
        yield "forest", _forest(name, findings.multivariate)
    if cohort.plan.reference and findings.agreement and findings.agreement.exact_pairs:
        reference, labels = cohort.counts[cohort.plan.reference], (label(cohort.plan.reference), label(name))
        pairs = reference.exact_pairs(cohort.counts[name])
        yield (
            "scatter",
            scatter(labels, pairs, findings.agreement, cohort.scheme, by_score=reference.only_scores),
        )
        if not reference.only_scores:
            yield "bland-altman", differences(labels, pairs, findings.agreement)


def _files(figure: Figure) -> dict[str, bytes]:
    svg, png = io.BytesIO(), io.BytesIO()
    box = figure.get_tightbbox().padded(0.1)
    figure.savefig(svg, format="svg", bbox_inches=box, metadata={"Date": None})
    figure.savefig(png, format="png", bbox_inches=box, dpi=300, pil_kwargs={"compress_level": 3})
    return {"svg": svg.getvalue(), "png": png.getvalue()}


def _kaplan_meier(cohort: Cohort, name: str, findings: CountFindings) -> Figure:
    figure, axes = canvas(4.4, 2.8, title=label(name), xlabel="Years", ylabel="Survival")
    end = cohort.outcomes.years.max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    axes.set(xlim=(0, end * 1.02), ylim=(0, 1.02), xticks=ticks)
    below, groups = axes.get_xaxis_transform(), cohort.groups(name)
    axes.text(-0.06, -0.24, "At risk", transform=axes.transAxes, ha="right", weight="bold")
    for row, (group, colour, dash) in enumerate(zip(findings.groups, cycle(COLOURS), cycle(_DASHES))):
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
    figure, axes = canvas(3, 0.3 * rows + 0.2, title=label(name), xlabel="Hazard ratio (95% CI)")
    axes.axvline(1, color="grey", linewidth=0.8)
    for row, term in enumerate(model.terms.values()):
        axes.plot([term.low, term.high], [row, row], color=COLOURS[0])
        axes.plot(term.hazard_ratio, row, "s", color=COLOURS[0], markersize=4)
        text = f"{wording.hazard_ratio(term)}, {wording.p_is(term.p)}"
        axes.text(1.03, row, text, transform=axes.get_yaxis_transform(), va="center")
    # Very wide intervals run off the axis, and are given in full beside it.
    low = np.clip(min(term.low for term in model.terms.values()) / 1.1, 1e-3, 0.45)
    high = np.clip(max(term.high for term in model.terms.values()) * 1.1, 2.2, 1e3)
    axes.set(xscale="log", xlim=(low, high), ylim=(rows - 0.4, -0.6))
    axes.set_yticks(range(rows), [label(term) for term in model.terms])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    return figure
