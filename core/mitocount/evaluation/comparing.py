"""Models on the same images: the paired difference of each from the first, with its interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mitocount.evaluation.metrics import interval, rates, resampled
from mitocount.evaluation.scoring import Evaluation, mean_of


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def differences(first: Evaluation, other: Evaluation) -> dict[str, Difference]:
    """`other` less `first`. Both get the same resamples, so what cases differ by drops out."""
    nothing = np.zeros(4)
    rows = np.reshape(
        [[each.units.get(key, nothing) for each in (first, other)] for key in first.units | other.units],
        (-1, 8),
    )
    drawn = rates(resampled(rows).reshape(-1, 2, 4))
    if first.resampled == "figures" and first.area_mm2:
        # The area is fixed, and how many figures it holds is chance.
        alarms = resampled(rows, any_number=True).reshape(-1, 2, 4)[..., 1]
        drawn["false_alarms_per_mm2"] = alarms / first.area_mm2
    return {
        key: Difference(getattr(other, key) - getattr(first, key), *interval(each[:, 1] - each[:, 0]))
        for key, each in drawn.items()
        if None not in (getattr(first, key), getattr(other, key))
    }


@dataclass(frozen=True)
class Comparison:
    """One or more models, by name. The first is what the others are compared with."""

    models: Mapping[str, Evaluation]
    against: str = "the hold-out set"
    scheme: str = ""  # that gave the slides' scores

    @property
    def first(self) -> Evaluation:
        return next(iter(self.models.values()))

    @cached_property
    def differences(self) -> dict[str, dict[str, Difference]]:
        return {name: differences(self.first, each) for name, each in list(self.models.items())[1:]}

    def as_json(self) -> dict[str, Any]:
        if len(self.models) == 1:
            return self.first.as_json()
        return {
            "models": {name: each.as_json() for name, each in self.models.items()},
            "compared_with": next(iter(self.models)),
            "differences": {
                name: {key: each._asdict() for key, each in found.items()}
                for name, found in self.differences.items()
            },
            "mean": mean_of(list(self.models.values())),
        }
