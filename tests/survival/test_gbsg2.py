"""A real cohort, with positive nodes standing in for the count, against statsmodels and R (gbsg2.R)."""

import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_gbsg2
from lifelines.utils import concordance_index
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.weightstats import DescrStatsW

from mitocount.survival.findings import Z_95
from survival_support import study_of

DATA = load_gbsg2()
SCORES = np.digitize(DATA.pnodes, [8, 15]) + 1
PLAN = {"time": "time", "time_unit": "days", "event": "cens", "counts": ["pnodes"]}


def close(expected):
    return pytest.approx(expected, rel=1e-4, abs=0)


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def around(value, error):
    return value, value - Z_95 * error, value + Z_95 * error


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    covariates = ["age", "tsize", "horTh", "tgrade"]
    return study_of(tmp_path_factory.mktemp("gbsg2"), DATA, **PLAN, covariates=covariates).counts["pnodes"]


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("gbsg2"), DATA, **PLAN, reference="tsize")


@pytest.mark.parametrize("kind", ["univariate", "multivariate"])
def test_cox_models_agree_with_statsmodels(found, kind):
    terms = pd.DataFrame({"score 2": SCORES == 2, "score 3": SCORES == 3})
    if kind == "multivariate":
        dummies = pd.get_dummies(DATA[["horTh", "tgrade"]], prefix_sep="=", drop_first=True)
        terms = pd.concat([DATA.pnodes, terms, DATA.age, DATA.tsize, dummies], axis=1)
    other = PHReg(DATA.time, terms.astype(float), DATA.cens, ties="efron").fit()
    ours = found.models[kind].terms
    assert list(ours) == list(terms)
    assert np.array([(t.hazard_ratio, t.low, t.high, t.p) for t in ours.values()]) == close(
        np.column_stack([np.exp(other.params), np.exp(other.conf_int()), other.pvalues])
    )


def test_the_log_rank_test_agrees_with_statsmodels(found):
    assert found.log_rank.chi2 == close(survdiff(DATA.time, DATA.cens, SCORES)[0])


def test_five_year_survival_and_kleins_test_agree_with_r(found):
    expected = [(0.5554273, 0.5034007, 0.6042548), (0.2799761, 0.1792481, 0.3895356)]
    expected.append((0.1673674, 0.0544374, 0.3336025))
    assert np.array([ends(group.survival) for group in found.groups]) == close(np.array(expected))
    assert {test.scores: test.chi2 for test in found.klein} == close({(1, 2): 20.08514, (2, 3): 1.34987})


def test_the_check_of_proportional_hazards_agrees_with_r(found):
    expected = [0.3501158, 0.3941327, 0.4312788, 0.00548692, 0.7365997, 0.6420282, 0.1200772, 0.006389448]
    assert [term.proportional_hazards_p for term in found.multivariate.terms.values()] == close(expected)


def test_concordance_agrees_with_r_and_lifelines(found, compared):
    assert ends(found.multivariate.concordance) == close(around(0.6648356, 0.01535889))
    assert ends(found.concordance["count"]) == close(around(0.6452447, 0.01637738))
    assert ends(compared.differences[0].difference) == close(around(0.07342266, 0.02162512))
    assert found.concordance["score"].value == close(concordance_index(DATA.time, -SCORES, DATA.cens))


def test_agreement_agrees_with_statsmodels(compared):
    ours = compared.counts["pnodes"].agreement
    confusion = pd.crosstab(np.digitize(DATA.tsize, [8, 15]), SCORES).to_numpy()
    kappa = cohens_kappa(confusion, wt="linear")
    assert ours.confusion == confusion.tolist()
    assert ends(ours.kappa) == close((kappa.kappa, kappa.kappa_low, kappa.kappa_upp))
    r = DescrStatsW(DATA[["tsize", "pnodes"]]).corrcoef[0, 1]
    assert ends(ours.pearson) == close(tuple(np.tanh(around(np.arctanh(r), (len(DATA) - 3) ** -0.5))))
    differences = DescrStatsW(DATA.pnodes - DATA.tsize, ddof=1)
    assert ends(ours.bland_altman.bias) == close((differences.mean, *differences.tconfint_mean()))
    assert ours.bland_altman.upper_limit.value == close(differences.mean + Z_95 * differences.std)
