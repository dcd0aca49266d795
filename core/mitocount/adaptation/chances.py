"""The chance that each figure is a mitosis, also where nobody looked.

Reviews show likely figures in active places, so their share of mitoses is far above the slide's. A logistic
regression on what chose them (confidence, surroundings, slide) carries the verdicts over to the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitocount.adaptation.evidence import Evidence
from mitocount.models.peaks import sigmoid

# The prior mean and spread of each term of `_terms`. Verdicts come from active places, and say little of
# quiet ones. There the odds are taken to fall with the density of mitoses, as among even false alarms.
_PRIORS = np.array([(0, 3), (1, 0.7), (0, 0.4), (0, 0.5), (1, 0.25), (0.2, 0.4)])
_SLIDE_SPREAD = 0.7


def logistic(
    terms: np.ndarray,
    truth: np.ndarray,
    priors: np.ndarray,
    weights: np.ndarray | float = 1,
    offset: np.ndarray | float = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest coefficients under normal priors, and their precision. `truth` may hold chances."""
    means, stiffness = priors[:, 0], priors[:, 1] ** -2.0

    def cost(fit: np.ndarray) -> float:
        logits = terms @ fit + offset
        return (
            np.sum(weights * (np.logaddexp(0, logits) - truth * logits)) + stiffness @ (fit - means) ** 2 / 2
        )

    fit = means.copy()
    for _ in range(50):
        chances = sigmoid(terms @ fit + offset)
        precision = (terms.T * (weights * chances * (1 - chances))) @ terms + np.diag(stiffness)
        step = np.linalg.solve(precision, terms.T @ (weights * (truth - chances)) - stiffness * (fit - means))
        before = cost(fit)
        while cost(fit + step) > before and np.abs(step).max() > 1e-6:
            step /= 2
        fit += step
        if np.abs(step).max() < 1e-4:
            break
    return fit, precision


@dataclass(frozen=True)
class Chances:
    slides: Sequence[Evidence]
    fit: np.ndarray  # the shared terms, and then one for each slide
    precision: np.ndarray

    @classmethod
    def of(cls, slides: Sequence[Evidence]) -> "Chances":
        judged = [each.rows(each.judged) for each in slides]
        own = np.repeat(np.eye(len(slides)), [len(each.logits) for each in judged], 0)
        terms = np.hstack([np.vstack([_terms(each) for each in judged]), own])
        priors = np.vstack([_PRIORS, np.tile((0, _SLIDE_SPREAD), (len(slides), 1))])
        return cls(slides, *logistic(terms, np.concatenate([each.verdicts for each in judged]), priors))

    def drawn(self, number: int, rng: np.random.Generator) -> np.ndarray:
        """Other fits that the verdicts allow, as columns."""
        noise = rng.standard_normal((len(self.fit), number))
        return self.fit[:, None] + np.linalg.solve(np.linalg.cholesky(self.precision).T, noise)

    def logits(self, index: int, fit: np.ndarray | None = None) -> np.ndarray:
        fit = self.fit if fit is None else fit
        return _terms(self.slides[index]) @ fit[: len(_PRIORS)] + fit[len(_PRIORS) + index]

    def truth(self, index: int, fit: np.ndarray | None = None) -> np.ndarray:
        """One slide's verdicts, and chances where it has none."""
        slide, chances = self.slides[index], sigmoid(self.logits(index, fit))
        return np.where(slide.judged, slide.verdicts, chances.T).T


def _terms(slide: Evidence) -> np.ndarray:
    logits = slide.logits
    # A bend, so that the many weak figures need not follow the line of the few strong ones.
    return np.column_stack(
        [np.ones(len(logits)), logits, logits.clip(min=0), slide.shown - logits, slide.surroundings]
    )
