"""Clinical tables as people keep them."""

import numpy as np
import pandas as pd
import pytest

from mitocount.base.errors import MitocountError
from mitocount.survival import analyse, records
from survival_support import cohort_of, simulated_cohort, study_of, with_cells

CLEAN = simulated_cohort(120)
COUNTS, CLINICAL = CLEAN[["case", "count"]], CLEAN.drop(columns="count")
COVARIATES = ["age", "size", "nodes"]


def contents(cohort):
    columns = (cohort.columns[name].values for name in COVARIATES)
    return np.array([cohort.outcomes.years, cohort.outcomes.events, cohort.counts["count"].values, *columns])


def reasons(cohort):
    return {each.case: each.reason for each in cohort.inclusion.left_out}


def european(folder):
    text = CLEAN.rename(columns=str.upper).to_csv(
        index=False, sep=";", decimal=",", lineterminator="\r\n;;\r\n"
    )
    (folder / "t.csv").write_bytes(f"\ufeffBreast cohort, 2000-2013;;\r\n\r\n{text}".encode())
    return [folder / "t.csv"]


def excel_without_zeros(folder):
    CLINICAL.astype({"case": int})[::-1].to_excel(folder / "t.xlsx", index=False, startrow=2)
    return COUNTS, folder / "t.xlsx"


def in_words(yes, no):
    return lambda folder: [CLEAN.assign(died=np.where(CLEAN.died, yes, no))]


def in_mixed_case(folder):
    return [CLEAN.assign(nodes=[word.upper() if row % 3 else word for row, word in enumerate(CLEAN.nodes)])]


def with_two_ids(folder):
    return COUNTS.assign(died="ours"), CLINICAL.rename(columns={"case": "Patient ID"})


@pytest.mark.parametrize(
    "save",
    [
        european,
        excel_without_zeros,
        in_mixed_case,
        with_two_ids,
        *(in_words(*pair) for pair in [("Yes", "no"), ("DEAD", "Alive"), (True, False), (1.0, 0.0)]),
    ],
)
def test_every_way_of_keeping_the_table_gives_the_same_cohort(tmp_path, save):
    expected = contents(cohort_of(tmp_path, CLEAN, covariates=COVARIATES))
    cohort = cohort_of(tmp_path, *save(tmp_path), covariates=COVARIATES)
    assert (contents(cohort) == expected).all()
    assert cohort.inclusion.records.cases == list(CLEAN.case)


def test_the_order_of_rows_and_the_unit_of_time_do_not_matter(tmp_path):
    days = CLEAN.assign(months=CLEAN.months / 12 * 365.25).sample(frac=1, random_state=0)
    first = study_of(tmp_path, CLEAN).counts["count"]
    second = study_of(tmp_path, days, time_unit="days").counts["count"]
    assert dict(second.multivariate.terms["score 3"]) == pytest.approx(
        dict(first.multivariate.terms["score 3"])
    )
    assert second.klein[0].chi2 == pytest.approx(first.klein[0].chi2)


@pytest.mark.parametrize(
    ("table", "plan", "message"),
    [
        (
            with_cells(CLEAN, "case", ["0009"]),
            {},
            r"duplicate cases in 'case': 0009 \(the first on lines 2, 10",
        ),
        (with_cells(CLEAN, "months", [5, -3]), {}, "line 3: months '-3.0' is a negative time"),
        (CLEAN.assign(months=900), {"time_unit": "years"}, "longer than a life"),
        (CLEAN.assign(died=CLEAN.died + 1), {}, "ambiguous: it holds 1, 2.*--event-value"),
        (with_cells(CLEAN, "died", ["lost"]), {}, "'lost' could mean an event or none"),
        (CLEAN.rename(columns={"died": "alive"}), {"event": "alive"}, "ambiguous"),
        (CLEAN, {"event_values": ["dead"]}, "no case has dead"),
        (CLEAN.assign(died=0), {}, "no case has an event"),
        (with_cells(CLEAN, "count", [-99]), {}, "'-99' may be a code"),
        (with_cells(CLEAN, "count", ["many"]), {}, "'many' is not a number"),
        (with_cells(CLEAN, "age", [">80"]), {"covariates": ["age"]}, "line 2: age '>80' is not a number"),
        (CLEAN.assign(age=CLEAN.age.astype(str) + " y"), {"covariates": ["age"]}, "different names"),
        (CLEAN, {"covariates": ["grade"]}, "no column is headed 'grade'. Give --covariates"),
        (CLEAN, {"include": ["age"]}, "not a rule"),
        (CLEAN, {"include": ["age<old"]}, "not a number"),
        (CLEAN, {"include": ["age>200"]}, "no case meets the criterion 'age > 200'.*--include"),
        (CLEAN[:0], {}, "no rows"),
    ],
)
def test_a_fault_is_named(tmp_path, table, plan, message):
    with pytest.raises(MitocountError, match=message):
        cohort_of(tmp_path, table, **plan)


def test_a_cohort_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_CASES", 100)
    with pytest.raises(MitocountError, match="limit of 100 rows"):
        cohort_of(tmp_path, CLEAN)


def test_a_named_event_value_settles_the_coding(tmp_path):
    cohort = cohort_of(tmp_path, CLEAN.assign(died=CLEAN.died + 1), event_values=["2"])
    assert (cohort.outcomes.events == CLEAN.died).all()
    assert cohort.event_coding == "In 'died', 2 is read as an event and 1 as censored"


def test_missing_values_are_counted_and_never_read_as_zero(tmp_path):
    table = with_cells(with_cells(CLEAN, "months", ["", "n/a"]), "died", [1, "?", "unknown"])
    table = with_cells(with_cells(table, "count", [1, 1, 1, "NaN"]), "nodes", ["no"] * 4 + ["Unknown", ""])
    cohort = cohort_of(tmp_path, table, covariates=["nodes"])
    assert reasons(cohort) == {
        "0001": "months is missing",
        "0002": "months is missing; died is missing",
        "0003": "died is missing",
        "0004": "count is missing",
    }
    study = analyse(cohort)
    assert [(step.included, step.excluded) for step in study.inclusion] == [(120, 0), (117, 3), (116, 1)]
    assert (study.counts["count"].univariate.cases, study.counts["count"].multivariate.cases) == (116, 114)
    assert (study.breakdown[-1].level, study.breakdown[-1].cases) == ("missing", 2)
    assert "nodes is missing in 2 of the cases" in study.notices[0]


def test_rules_apply_in_order_and_spare_the_rows_that_they_drop(tmp_path):
    table = with_cells(with_cells(CLEAN, "age", [85, ""]), "months", ["never seen"])
    cohort = cohort_of(tmp_path, table, include=["age <= 80", "nodes != YES|maybe"])
    young = CLEAN[2:][CLEAN.age[2:] <= 80]
    assert [step.included for step in cohort.inclusion.steps[1:3]] == [len(young), sum(young.nodes == "no")]
    assert (reasons(cohort)["0001"], reasons(cohort)["0002"]) == ("does not meet age <= 80", "age is missing")


def test_unmatched_cases_of_both_tables_are_named(tmp_path):
    cohort = cohort_of(tmp_path, COUNTS[1:], CLINICAL[:-1])
    assert reasons(cohort) == {"0120": "not in clinical.csv", "0001": "not in cases.csv"}
    assert "Unmatched cases, not in clinical.csv (1): 0120." in cohort.inclusion.notices


def test_ids_meet_without_their_zeros_only_where_no_other_could():
    assert records.match(["007", "7", "08", "a1", "09", ""], ["7", "8", "A1", "9", "009", ""]) == {
        1: 0,
        2: 1,
        3: 2,
    }


def test_a_range_gives_its_score_and_never_a_number(tmp_path):
    table = with_cells(CLEAN, "count", ["8-12", "15 to 22", ">14", "20+", "<8", "5–9", ">10"])
    cohort = cohort_of(tmp_path, table, reference="report")
    assert list(reasons(cohort)) == ["0006", "0007"]
    assert cohort.counts["count"].scores[:5].tolist() == [2, 3, 3, 3, 1]
    found = analyse(cohort).counts["count"]
    assert (found.univariate.cases, np.sum(found.agreement.confusion)) == (118, 118)
    assert (found.multivariate.cases, found.agreement.exact_pairs) == (113, 113)
    assert found.agreement.pearson.value == pytest.approx(CLEAN["count"][7:].corr(CLEAN.report[7:]))


def test_a_mix_of_models_or_statuses_is_named(tmp_path):
    table = COUNTS.assign(model=["a"] * 100 + ["b"] * 20, status=["reviewed"] + ["unreviewed"] * 119)
    assert cohort_of(tmp_path, table, CLINICAL).inclusion.notices == [
        "The counts mix the models a (100), b (20).",
        "count mixes the statuses reviewed (1), unreviewed (119).",
    ]


def test_the_case_tables_scheme_is_used_and_a_mix_is_not_guessed_at(tmp_path):
    table = CLEAN.assign(scheme="nottingham", scheme_area_mm2=4)
    assert cohort_of(tmp_path, table).scheme.least_counts == [0, 15, 30]
    mixed = with_cells(table, "scheme", ["gist"])
    with pytest.raises(MitocountError, match=r"mix the schemes gist in 4 mm² \(1\), nottingham"):
        cohort_of(tmp_path, mixed)
    assert "mix the schemes" in cohort_of(tmp_path, mixed, scheme="nottingham").inclusion.notices[0]
    with pytest.raises(MitocountError, match="not the bundled scheme's score"):
        cohort_of(tmp_path, table.assign(score=1))


def test_a_count_of_too_little_tumour_is_only_a_lower_bound(tmp_path):
    doubts = pd.DataFrame(
        [(3, "small_area", "no"), (9, "blur", "yes"), (20, "no", "no"), (9, "false_alarms", "yes")],
        columns=["count", "withheld", "full_area"],
    )
    table = CLEAN.assign(withheld="no", full_area="yes")
    for column in doubts:
        table = with_cells(table, column, doubts[column])
    cohort = cohort_of(tmp_path, table)
    assert list(reasons(cohort)) == ["0001", "0002"]
    assert cohort.counts["count"].scores[:2].tolist() == [3, 2]
    assert cohort.counts["count"].ranges[:2].tolist() == [True, False]
    assert "false alarms alone could give the count in 1" in cohort.inclusion.notices[0]


def test_a_level_is_one_however_it_was_typed(tmp_path):
    typed = ["Ductal.", "ductal", "m\u00e9dullaire", "me\u0301dullaire"]
    table = simulated_cohort(40).assign(type=typed * 10)
    assert cohort_of(tmp_path, table, covariates=["type"]).columns["type"].values[:4].tolist() == [0, 0, 1, 1]
