"""Who is in the cohort, as in Table 2 of Stathonikos et al."""

from collections.abc import Iterator

import numpy as np

from mitocount.survival.cohort import Cohort
from mitocount.survival.columns import Covariate
from mitocount.survival.findings import Share

_FEW_VALUES = 5


def breakdown(cohort: Cohort) -> list[Share]:
    return [
        Share(column=name, level=level, cases=int(rows.sum()), percent=100 * rows.mean())
        for name, column in cohort.columns.items()
        for level, rows in _parts(column)
        if rows.any()
    ]


def _parts(column: Covariate) -> Iterator[tuple[str, np.ndarray]]:
    values, missing = column.values, np.isnan(column.values)
    if column.levels is not None:
        yield from ((level, values == place) for place, level in enumerate(column.levels))
    elif len(distinct := np.unique(values[~missing])) <= _FEW_VALUES:
        yield from ((f"{value:g}", values == value) for value in distinct)
    else:
        median = np.median(values[~missing])
        yield f"up to the median, {median:g}", values <= median
        yield f"over {median:g}", values > median
    yield "missing", missing
