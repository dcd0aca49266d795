"""Cohen's kappa, for annotators' verdicts and for scores."""

import math

import numpy as np


def kappa(confusion: np.ndarray) -> tuple[float, float] | None:
    """With linear weights, and the standard error of Fleiss, Cohen and Everitt.

    For two classes it is the plain kappa. None where chance alone would agree every time.
    """
    total = confusion.sum()
    shares = confusion / max(total, 1)
    rows, columns = shares.sum(1), shares.sum(0)
    if np.count_nonzero(rows + columns) < 2:
        return None
    first, second = np.indices(shares.shape)
    weights = 1 - np.abs(first - second) / (len(shares) - 1)
    chance = rows @ weights @ columns
    value = float(((shares * weights).sum() - chance) / (1 - chance))
    cells = weights - np.add.outer(weights @ columns, rows @ weights) * (1 - value)
    variance = (shares * cells**2).sum() - (value - chance * (1 - value)) ** 2
    return value, math.sqrt(max(variance, 0) / total) / (1 - chance)
