import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg

from survival_support import TRUE_RATIOS, simulated_cohort, study_of

SMALL = simulated_cohort(200)


def noticed(study, text):
    return any(text in notice for notice in study.notices)


def test_a_cohort_of_912_recovers_the_known_hazard_ratios(tmp_path):
    study = study_of(tmp_path, simulated_cohort(), covariates=["age", "size", "nodes"])
    terms = study.counts["count"].multivariate.terms
    assert list(terms) == list(TRUE_RATIOS)
    assert all(terms[name].low < ratio < terms[name].high for name, ratio in TRUE_RATIOS.items())
    assert terms["score 3"].low > 1


def test_an_empty_lowest_group_is_named_and_the_next_is_the_reference(tmp_path):
    study = study_of(tmp_path, SMALL[SMALL["count"] > 7])
    found = study.counts["count"]
    assert noticed(study, "the group of score 1 is empty")
    assert (found.univariate.references, list(found.univariate.terms)) == (["score 2"], ["score 3"])
    assert [test.scores for test in found.klein] == [(2, 3)]


def test_terms_that_add_nothing_are_named_and_change_nothing(tmp_path):
    table = SMALL.assign(sex="F", site=3, born=2000 - SMALL.age)
    study = study_of(tmp_path, table, covariates=["age", "sex", "site", "born"])
    for text in ("sex is constant", "site is constant", "born follows from the terms before it"):
        assert noticed(study, text)
    assert study.counts == study_of(tmp_path, SMALL, covariates=["age"]).counts


def test_a_fit_that_does_not_converge_gives_no_ratios(tmp_path):
    study = study_of(tmp_path, SMALL.assign(autopsy=SMALL.died), covariates=["autopsy"])
    assert noticed(study, "the fit does not converge: autopsy has no finite hazard ratio")
    assert list(study.counts["count"].models) == ["univariate"]


def test_a_group_without_events_is_named(tmp_path):
    study = study_of(tmp_path, SMALL.assign(died=SMALL.died * (SMALL["count"] < 15)))
    assert noticed(study, "score 3 has no finite hazard ratio")
    assert noticed(study, "survival of score 3 is 100% at 5 years")
    assert study.counts["count"].log_rank.p < 0.01


def test_no_curve_is_read_beyond_its_follow_up(tmp_path):
    study = study_of(tmp_path, SMALL, at_years=20)
    assert noticed(study, "no case of score 1 was followed for 20 years")
    assert [group.survival for group in study.counts["count"].groups] == [None] * 3


def test_a_very_skewed_covariate_still_converges(tmp_path):
    marker = np.exp(np.random.default_rng(1).normal(0, 2, len(SMALL)) - SMALL.months / 25)
    terms = (
        study_of(tmp_path, SMALL.assign(marker=marker), covariates=["marker"])
        .counts["count"]
        .multivariate.terms
    )
    design = np.column_stack([SMALL["count"], SMALL["count"].between(8, 14), SMALL["count"] > 14, marker])
    gradient = PHReg(SMALL.months, design, SMALL.died, ties="efron").score(
        np.log([term.hazard_ratio for term in terms.values()])
    )
    assert np.abs(gradient).max() < 0.01


def test_numbers_can_be_categories(tmp_path):
    table = SMALL.assign(stage=np.resize([10, 2, 1], len(SMALL)))
    model = (
        study_of(tmp_path, table, covariates=["stage"], categorical=["stage"]).counts["count"].multivariate
    )
    assert (list(model.terms)[-2:], model.references) == (["stage=2", "stage=10"], ["score 1", "stage=1"])


def test_a_hazard_that_changes_over_time_is_named(tmp_path):
    early = (SMALL.months < 20) | (SMALL.months > 90)
    assert noticed(
        study_of(tmp_path, SMALL.assign(early=early), covariates=["early"]), "proportional for early"
    )


_COUNTS = st.sampled_from([0, 3, 9, 20, "15+"])
_CASES = st.tuples(
    st.sampled_from([0, 12, 60, 90]), st.integers(0, 1), _COUNTS, _COUNTS, st.sampled_from([1, 2, ""])
)


@settings(max_examples=15)
@given(st.lists(_CASES, min_size=1, max_size=12).filter(lambda rows: any(row[1] for row in rows)))
@pytest.mark.filterwarnings("error")
def test_no_tiny_cohort_ends_in_nan_or_in_silence(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["months", "died", "count", "report", "size"])
    study = study_of(tmp_path_factory.mktemp("tiny"), table, reference="report", covariates=["size"])
    assert "NaN" not in study.model_dump_json()
    for name, found in study.counts.items():
        assert bool(found.multivariate) != noticed(study, f"{name}: no multivariate Cox model")
        assert bool(found.log_rank) != noticed(study, f"{name}: no log-rank test")
