"""Cox regression, which gives finite hazard ratios or says why it cannot."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError
from lifelines.statistics import proportional_hazard_test

from mitocount.base.text import listed
from mitocount.survival.concordance import concordance
from mitocount.survival.curves import Outcomes
from mitocount.survival.findings import Z_95, CoxModel, Term, Undefined

# Of the log hazard ratio over a term's whole range. An infinite ratio ends with thousands.
_RUNAWAY_ERROR = 100
_LARGEST_LOG_RATIO = 700


def redundant_terms(terms: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The terms that add nothing to those before them, and why."""
    kept: list[np.ndarray] = []
    reasons = {}
    for name, values in terms.items():
        if not np.ptp(values):
            reasons[name] = "is constant"
            continue
        scaled = (values - values.mean()) / values.std()
        if np.linalg.matrix_rank(np.array([*kept, scaled]), rtol=1e-7) > len(kept):
            kept.append(scaled)
        else:
            reasons[name] = "follows from the terms before it"
    return reasons


def fit_cox(outcomes: Outcomes, terms: Mapping[str, np.ndarray], references: list[str]) -> CoxModel:
    """Efron's method for ties, and Wald intervals."""
    events = int(outcomes.events.sum())
    if not terms:
        raise Undefined("no term differs between the cases")
    if events <= len(terms):
        raise Undefined(f"{events} events are too few for {len(terms)} terms")
    # Users' names stay out of lifelines. Scaled, one tolerance suits every term.
    values = np.column_stack(list(terms.values())).astype(float)
    spans = np.ptp(values, axis=0)
    frame = pd.DataFrame((values - values.min(0)) / spans).add_prefix("x")
    frame = frame.assign(years=outcomes.years, event=outcomes.events)
    with warnings.catch_warnings(action="ignore"):
        model = _converge(frame, list(terms))
        # With all events at one time there is no trend to test.
        drifts = len(np.unique(outcomes.years[outcomes.events])) > 1
        checks = proportional_hazard_test(model, frame, "km").p_value if drifts else [None] * len(terms)
    logs, errors = model.params_.to_numpy() / spans, model.standard_errors_.to_numpy() / spans
    found = {}
    for name, log, error, p, check in zip(terms, logs, errors, model.summary.p, checks, strict=True):
        if abs(log) + Z_95 * error > _LARGEST_LOG_RATIO:
            raise Undefined(f"one unit of {name} is too large a step; give it in a smaller unit")
        ratio, low, high = np.exp([log, log - Z_95 * error, log + Z_95 * error])
        found[name] = Term(hazard_ratio=ratio, low=low, high=high, p=p, proportional_hazards_p=check)
    return CoxModel(
        cases=len(outcomes),
        events=events,
        references=references,
        terms=found,
        # Not a matrix product, whose rounding can differ between equal rows and so break ties.
        concordance=concordance(outcomes, (values * logs).sum(1)),
    )


def _converge(frame: pd.DataFrame, names: list[str]) -> CoxPHFitter:
    cause = "the terms may be too alike, or may separate the cases with events from the rest"
    # lifelines takes no step back, so on a skewed term a long first step can overshoot.
    for step_size in (0.95, 0.1):
        options = {"step_size": step_size, "precision": 1e-10, "r_precision": 1e-13, "max_steps": 60}
        try:
            with warnings.catch_warnings(record=True, action="always") as warned:
                model = CoxPHFitter().fit(frame, "years", "event", fit_options=options)
        except (ConvergenceError, np.linalg.LinAlgError, ZeroDivisionError):
            continue
        errors = model.standard_errors_
        if runaway := [name for name, error in zip(names, errors, strict=True) if not error < _RUNAWAY_ERROR]:
            cause = f"{listed(runaway)} has no finite hazard ratio, as when a group has no events"
        elif not any("Newton-Raphson" in str(warning.message) for warning in warned):
            return model
    raise Undefined(f"the fit does not converge: {cause}")
