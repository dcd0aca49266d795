"""Dates, codes for missing values, references that are scores, and studies with no follow-up."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mitocount.base.errors import MitocountError
from mitocount.survival import Plan, Study
from survival_support import cohort_of, simulated_cohort, study_of, with_cells

CLEAN = simulated_cohort(200)
DAYS = (CLEAN.months * 30).round()
START = pd.Timestamp("2003-01-01") + pd.to_timedelta(np.arange(200) * 11, "D")
END = pd.Series(START + pd.to_timedelta(DAYS.to_numpy(), "D"))
DATED = CLEAN.assign(surgery=START, death=END.where(CLEAN.died == 1), seen=END.where(CLEAN.died == 0))
DATES = {"time": None, "time_unit": None, "event": None, "start": "surgery", "death": "death"}
DATES["last_contact"] = "seen"
NO_FOLLOW_UP = {"time": None, "time_unit": None, "event": None, "reference": "report"}


def spelt(style, table=DATED):
    return table.assign(**{name: table[name].dt.strftime(style) for name in ("surgery", "death", "seen")})


def assert_whole(cohort):
    assert (cohort.outcomes.years * 365.25).tolist() == pytest.approx(DAYS.tolist())
    assert cohort.outcomes.events.tolist() == CLEAN.died.tolist()


@pytest.mark.parametrize(
    "style",
    [
        *(
            "%Y-%m-%d",
            "%Y-%m-%dT08:00:00Z",
            "%Y%m%d",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%m/%d/%Y 10:30 AM",
            "%d/%m/%y",
        ),
        *("%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%d. %b %Y"),
        *("%d%m%Y", "%d%b%Y:00:00:00", "%Y. %m. %d.", "%Y年%m月%d日", "%Y%m%d103000", "%Y%m%d.0"),
    ],
)
def test_dates_in_any_sure_spelling_give_the_same_times(tmp_path, style):
    assert_whole(
        cohort_of(tmp_path, spelt(style).replace("Oct", "Okt", regex=style.startswith("%d")), **DATES)
    )


def test_dates_in_a_workbook_or_as_its_numbers(tmp_path):
    DATED.to_excel(tmp_path / "t.xlsx", index=False)
    assert_whole(cohort_of(tmp_path, tmp_path / "t.xlsx", **DATES))
    numbers = {
        name: (DATED[name] - pd.Timestamp("1899-12-30")).dt.days for name in ("surgery", "death", "seen")
    }
    assert_whole(cohort_of(tmp_path, DATED.assign(**numbers), **DATES))


def test_other_layouts_of_follow_up(tmp_path):
    assert_whole(cohort_of(tmp_path, DATED.assign(seen=END), **DATES | {"death": None, "event": "died"}))
    two = CLEAN.assign(months=DAYS.where(CLEAN.died == 1), seen=DAYS.where(CLEAN.died == 0))
    assert_whole(cohort_of(tmp_path, two, time_unit="days", last_contact="seen"))
    only_deaths = CLEAN.assign(months=DAYS, died=np.where(CLEAN.died, "yes", ""))
    assert_whole(cohort_of(tmp_path, only_deaths, time_unit="days", not_missing=["died="]))


def test_an_order_that_no_date_shows_is_asked_for(tmp_path):
    firsts = spelt("01/%m/%Y")
    with pytest.raises(MitocountError, match="--date-order dmy or mdy"):
        cohort_of(tmp_path, firsts, **DATES)
    years = cohort_of(tmp_path, firsts, **DATES, date_order="dmy").outcomes.years
    assert years.tolist() == pytest.approx((DAYS / 365.25).tolist(), abs=0.09)


HALF_CONVERTED = spelt("%d/%m/%Y").replace(r"^(0\d|1[012])/(\d\d)/(\d{4})$", r"\3-\1-\2", regex=True)


@pytest.mark.parametrize(
    ("table", "plan", "message"),
    [
        (
            CLEAN.assign(months=CLEAN.months.where(CLEAN.died == 1)),
            {},
            "'months' gives no time.*--last-contact",
        ),
        (CLEAN.assign(died=np.where(CLEAN.died, "1", "")), {}, "--not-missing 'died='"),
        (DATED.assign(seen=""), DATES, "'seen' gives no time for"),
        (DATED, {"time": "surgery"}, "surgery '2003-01-01' is a date.*--start"),
        (with_cells(spelt("%F"), "surgery", ["2003-05"]), DATES, "line 2: surgery '2003-05' is no date"),
        (with_cells(spelt("%F"), "surgery", ["May 2003"]), DATES, "is no date"),
        (with_cells(spelt("%F"), "surgery", ["1900-01-01"]), DATES, "code for a missing date.*--missing"),
        (with_cells(spelt("%F"), "surgery", ["2024-01-01"]), DATES, "is before surgery"),
        (with_cells(spelt("%d/%m/%Y"), "surgery", ["01/31/2003"]), DATES, "line 2.*order dmy"),
        (HALF_CONVERTED, DATES, "swapped their day and month"),
    ],
)
def test_follow_up_that_would_mislead_is_refused(tmp_path, table, plan, message):
    with pytest.raises(MitocountError, match=message):
        cohort_of(tmp_path, table, **plan)


@pytest.mark.parametrize(
    ("column", "cells", "plan"),
    [
        ("report", [999], {"reference": "report"}),
        ("report", [99] * 4, {"reference": "report"}),
        ("age", [99] * 20, {"covariates": ["age"]}),
        ("size", [-1], {"covariates": ["size"]}),
        ("nodes", ["[Withdrawn]"], {"covariates": ["nodes"]}),
        ("nodes", [9], {"covariates": ["nodes"]}),
        ("died", [9], {"event_values": ["1"]}),
        ("months", [999], {}),
    ],
)
def test_a_value_that_looks_like_a_code_must_be_named_either_way(tmp_path, column, cells, plan):
    table = with_cells(CLEAN.astype({column: object}), column, cells)
    with pytest.raises(MitocountError, match=f"--missing '{column}="):
        cohort_of(tmp_path, table, **plan)
    blank = cohort_of(tmp_path, with_cells(table, column, [""] * len(cells)), **plan).inclusion.records
    named = cohort_of(tmp_path, table, **plan, missing=[f"{column}={cells[0]}"]).inclusion.records
    assert named.tables[0].rows == blank.tables[0].rows
    assert len(cohort_of(tmp_path, table, **plan, not_missing=[str(cells[0])]).outcomes) == len(CLEAN)


def test_known_codes_are_missing_and_likely_values_are_real(tmp_path):
    table = with_cells(CLEAN, "nodes", ["[Not Available]", "[Discrepancy]", "'--", "not reported"])
    table = with_cells(with_cells(table, "age", [99, "[Not Applicable]"]), "months", [99, 99.9])
    cohort = cohort_of(tmp_path, table, covariates=["nodes", "age"])
    assert (cohort.columns["nodes"].levels, cohort.columns["age"].values[0]) == (("no", "yes"), 99)


def test_the_tcga_table(data, tmp_path):
    if not (path := data.parent / "faults/tables/tcga-brca.csv").exists():
        pytest.skip("the table is not here")
    plan = {"time": "OS.time", "time_unit": "days", "event": "OS", "covariates": ["age", "margin_status"]}
    model = study_of(tmp_path, path, **plan).counts["count"].multivariate
    ratios = [round(model.terms[term].hazard_ratio, 3) for term in ("score 2", "age")]
    assert (model.cases, ratios) == (1029, [0.744, 1.032])


@pytest.mark.parametrize("names", [(1, 2, 3), ("I", "Score 2", "III")])
def test_a_reference_may_be_a_score(tmp_path, names):
    scores = np.searchsorted([8, 15], CLEAN.report, "right")
    by_count = study_of(tmp_path, CLEAN, reference="report").counts
    by_score = study_of(tmp_path, CLEAN.assign(report=np.take(names, scores)), reference="report").counts
    found = by_score["count"].agreement
    assert (found.kappa, found.pearson) == (by_count["count"].agreement.kappa, None)
    assert found.spearman.value == pytest.approx(stats.spearmanr(scores, CLEAN["count"]).statistic)
    assert by_score["report"].univariate == by_count["report"].univariate


def test_a_few_small_numbers_could_be_counts_or_scores(tmp_path):
    few = CLEAN[:6].assign(report=[1, 2, 3] * 2)
    with pytest.raises(MitocountError, match="--reference-is"):
        cohort_of(tmp_path, few, **NO_FOLLOW_UP)
    with pytest.raises(MitocountError, match="'0' is not one of the scores"):
        cohort_of(tmp_path, CLEAN.assign(report=[0, *[2] * 199]), **NO_FOLLOW_UP)
    for kind, scores in (("count", [1] * 6), ("score", [1, 2, 3] * 2)):
        assert (
            cohort_of(tmp_path, few, **NO_FOLLOW_UP, reference_is=kind).counts["report"].scores.tolist()
            == scores
        )


def test_counts_are_compared_with_reports_without_follow_up(cli, tmp_path):
    CLEAN[["case", "count", "report"]].to_csv(tmp_path / "t.csv", index=False)
    ran = cli(
        "survival", tmp_path / "t.csv", "--count", "count", "--reference", "report", "--out", tmp_path / "o"
    )
    found = Study.load(tmp_path / "o/survival.json").counts["count"].agreement.spearman
    assert (found.value, found.p) == pytest.approx(stats.spearmanr(CLEAN.report, CLEAN["count"]))
    assert f"{found.value:.2f} ({found.low:.2f} to {found.high:.2f})" in ran.out
    page = (tmp_path / "o/survival.html").read_text("utf-8")
    assert (page.count("<img"), "Cox" in page, "None" in page.split("base64")[0]) == (2, False, False)
    with pytest.raises(ValueError, match="nothing to test"):
        Plan(counts=["count"])


def test_reviews_that_stopped_at_the_top_score_stay_in_the_model(tmp_path):
    stopped = CLEAN.assign(at_least=np.where(CLEAN["count"] >= 15, "yes", "no"), format_version=2)
    model = study_of(tmp_path, stopped).counts["count"].multivariate
    assert (model.cases, list(model.terms)) == (200, ["score 2", "score 3"])


def test_tables_that_share_no_id_name_their_columns(tmp_path):
    clinical = (
        CLEAN.drop(columns="count").assign(case="P" + CLEAN.case).rename(columns={"case": "Patient No"})
    )
    with pytest.raises(MitocountError, match=r"'Patient No' of clinical.csv holds P0001.*--clinical-case"):
        cohort_of(tmp_path, CLEAN[["case", "count"]], clinical)


@pytest.mark.parametrize(("code", "cause"), [("Unknown", "no case is censored"), ("2090-12-31", "far from")])
def test_what_stands_for_no_death_is_not_guessed(tmp_path, code, cause):
    table = spelt("%Y-%m-%d").fillna({"death": code})
    with pytest.raises(MitocountError, match=cause):
        cohort_of(tmp_path, table, **DATES)
    assert_whole(cohort_of(tmp_path, table, **DATES, missing=[f"death={code}"]))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"months": DAYS * CLEAN.died}, "gives no time"),
        ({"months": (END - pd.Timestamp("1899-12-30")).dt.days.clip(upper=43000)}, "perhaps a date"),
        ({"count": np.arange(200) % 3 + 1}, "which are scores"),
    ],
)
def test_a_column_that_holds_something_else_is_refused(tmp_path, columns, cause):
    with pytest.raises(MitocountError, match=cause):
        cohort_of(tmp_path, CLEAN.assign(**columns), time_unit="days")
