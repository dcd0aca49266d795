"""The chance that each figure is a mitosis, and what each field may hold, given this slide's verdicts."""

from dataclasses import dataclass

import numpy as np

from mitocount.results.listing import Listing

# Log-odds are a line in the confidence's log-odds above the threshold. This is the line before any verdict.
_PRIOR, _PRIOR_SPREAD = np.array([-1.5, 1.1]), np.array([3.0, 0.35])
_LOCAL_SPREAD = 0.4  # how far one field's log-odds stray from the slide's
_CLUMP = 30  # about so many overlapping coarse fields reach a count together
# Among weak candidates the confidence says less, and real mitoses hide at its very bottom.
_WEAK, _WEAK_SLOPE = -2.0, 0.3
_FOCUS = 0.3  # fields within about this many deviations of the best one share the attention


@dataclass(frozen=True)
class Outlook:
    chances: np.ndarray  # for each figure
    cells: np.ndarray
    expected: np.ndarray  # for each coarse field: its count after a full review
    spread: np.ndarray  # the standard deviation of that
    promise: np.ndarray  # for each figure: its chance, weighed by that of lying in the best field

    def fields_to_reach(self, count: int) -> float:
        """How many separate fields are expected to. A small number is also the chance that any does."""
        # The exact search finds about half a figure more than the coarse one.
        chances = _sigmoid(1.7 * (self.expected + 1 - count) / np.hypot(self.spread, 0.5))
        return float(max(chances.max(), chances.sum() / _CLUMP))


def outlook_of(listing: Listing) -> Outlook:
    taught = listing.detected & (listing.confirmed | listing.rejected)
    above = (_log_odds(listing.scores) - _log_odds(np.array(listing.threshold))).clip(-6, 6)
    above = np.maximum(above, _WEAK + (above - _WEAK) * _WEAK_SLOPE)
    design = np.column_stack([np.ones(len(above)), above])
    line, covariance = _learn(design[taught], listing.confirmed[taught])
    # The line is least sure among the weakest figures, which are many. Doubt draws a chance toward a half.
    chances = _sigmoid(design @ line / np.sqrt(1 + np.pi / 8 * (design @ covariance * design).sum(1)))
    variances = chances * (1 - chances)

    coarse = listing.search.coarse
    cells = coarse.cells(listing.xy_um, listing.places)

    def sums(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return coarse.sums(cells[chosen], values[chosen])

    # Where more was confirmed than the slide's line foretold, more is likely to follow.
    local_variance = 1 / (_LOCAL_SPREAD**-2 + sums(variances, taught))
    local = sums(listing.confirmed - chances, taught) * local_variance
    unjudged, variance = sums(chances, listing.open).clip(1e-9), sums(variances, listing.open).clip(0)
    expected = sums(listing.confirmed, listing.confirmed) + unjudged * np.exp(local * variance / unjudged)
    spread = np.sqrt(variance + variance**2 * (local_variance + covariance[0, 0]))

    weights = np.exp((expected - expected.max()) / (_FOCUS * max(spread[expected.argmax()], 0.5)))
    promise = chances * np.sqrt(coarse.spread(cells, weights / weights.sum()) + 1e-9)
    return Outlook(chances, cells, expected, spread, promise)


def _learn(design: np.ndarray, confirmed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regression held to the prior. Which figures were shown does not bias it."""
    line = _PRIOR.copy()
    for _ in range(20):
        chances = _sigmoid(design @ line)
        curvature = np.diag(_PRIOR_SPREAD**-2) + (design.T * chances * (1 - chances)) @ design
        pull = design.T @ (confirmed - chances) - (line - _PRIOR) / _PRIOR_SPREAD**2
        step = np.linalg.solve(curvature, pull)
        line += step / max(1.0, 2 * np.abs(step).max())
    return line, np.linalg.inv(curvature)


def _log_odds(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))


def _sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
