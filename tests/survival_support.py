"""Cohorts for the survival tests and benchmark."""

import numpy as np
import pandas as pd

from mitocount.survival import Plan, analyse, read_cohort

TRUE_RATIOS = {"count": 1.0, "score 2": 1.7, "score 3": 2.6, "age": 1.02, "size": 1.25, "nodes=yes": 1.85}


def simulated_cohort(cases=912, seed=1):
    """Exponential survival under TRUE_RATIOS, followed for up to ten years, with a noisier second count."""
    random = np.random.default_rng(seed)
    activity = random.gamma(1.4, 8, cases)
    count = random.poisson(activity)
    age, size = random.integers(30, 90, cases), random.gamma(4, 0.55, cases).round(1)
    nodes = random.random(cases) < 0.4
    terms = [count, (count >= 8) & (count < 15), count >= 15, age - 60, size - 2, nodes]
    years = random.exponential(1 / (0.03 * np.exp(np.log(list(TRUE_RATIOS.values())) @ terms)))
    followed = random.uniform(4, 10, cases)
    return pd.DataFrame(
        {
            "case": [f"{number:04}" for number in range(1, cases + 1)],
            "months": (12 * np.minimum(years, followed)).round(1),
            "died": (years <= followed).astype(int),
            "count": count,
            "report": random.poisson(activity * random.lognormal(-0.2, 0.5, cases)),
            "age": age,
            "size": size,
            "nodes": np.where(nodes, "yes", "no"),
        }
    )


PLAN = {"time": "months", "time_unit": "months", "event": "died", "counts": ["count"]}


def cohort_of(folder, table, clinical=None, **changes):
    """Tables are frames or paths."""
    paths = []
    for name, each in (("cases.csv", table), ("clinical.csv", clinical)):
        if isinstance(each, pd.DataFrame):
            each.to_csv(folder / name, index=False)
            each = folder / name
        paths.append(each)
    return read_cohort(paths[0], Plan(**PLAN | changes), paths[1])


def study_of(folder, table, clinical=None, **changes):
    return analyse(cohort_of(folder, table, clinical, **changes))


def with_cells(frame, column, cells):
    """A copy in which the column starts with these cells."""
    return frame.assign(**{column: [*cells, *frame[column][len(cells) :]]})
