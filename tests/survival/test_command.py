import csv
import re
from xml.etree import ElementTree

import pytest

from mitocount.survival import Study
from survival_support import simulated_cohort, with_cells

OUTCOME = ("--time", "months", "--time-unit", "months", "--event", "died")
COHORT = simulated_cohort(150)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COHORT.to_csv("cohort.csv", index=False)


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def test_it_writes_the_report_its_figures_and_its_tables(cli, tmp_path):
    out = tmp_path / "cohort-mitocount"
    arguments = ("survival", "cohort.csv", *OUTCOME, "--count", "count", "--covariates", "age, nodes")
    ratio = cli(*arguments, "--reference", "report", "--json").json["multivariate"]["age"]["hazard_ratio"]
    assert Study.load(out / "survival.json").counts["count"].multivariate.terms["age"].hazard_ratio == ratio
    assert ["age", str(ratio)] in [row[4:6] for row in rows_of(out / "tables" / "cox.csv")]
    for path in (out / "tables").iterdir():
        assert len({len(row) for row in rows_of(path)}) == 1
    page = (out / "survival.html").read_text(encoding="utf-8")
    assert (
        page.count("<img")
        == len(list(out.glob("figures/*.svg")))
        == len(list(out.glob("figures/*.png")))
        == 6
    )
    assert f"{ratio:.3f}" in page
    assert "count less report" in page
    assert not re.search(r"\b(nan|None|inf)\b", re.sub('base64,[^"]*', "", page))
    at_risk = sum((COHORT["count"] < 8) & (COHORT.months >= 48))
    assert f">{at_risk}<" in (out / "figures" / "kaplan-meier-2-count.svg").read_text(encoding="utf-8")

    assert f"{ratio:.3f}" in cli(*arguments).out
    assert {path.stem for path in out.glob("figures/*")} == {"kaplan-meier-1-count", "forest-1-count"}


def test_users_names_stay_text(cli, tmp_path):
    count, covariate = "<b>n</b> $\\x$ ../数", "=SUM(A1)"
    table = with_cells(with_cells(COHORT, "case", ["@<i>1"]), "months", [""]).replace({"yes": "{{ 7*7 }}"})
    table.rename(columns={"count": count, "nodes": covariate}).to_csv("cohort.csv", index=False)
    ran = cli("survival", "cohort.csv", *OUTCOME, "--count", count, "--covariates", covariate, "--out", "out")
    assert (ran.status, ran.err) == (0, "")
    page = (tmp_path / "out" / "survival.html").read_text(encoding="utf-8")
    assert not re.search("<[bi]>", page)
    assert "@&lt;i&gt;1" in page
    texts = set(ElementTree.parse(next(tmp_path.glob("out/figures/forest*.svg"))).getroot().itertext())
    assert {count, "=SUM(A1)={{ 7*7 }}"} <= texts
    cells = [cell for path in tmp_path.glob("out/tables/*") for row in rows_of(path) for cell in row]
    assert {"'@<i>1", "'=SUM(A1)"} <= set(cells)
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_model_that_cannot_be_fitted_still_leaves_a_report(cli, tmp_path):
    COHORT[:3].assign(died=1, count=2).to_csv("few.csv", index=False)
    ran = cli("survival", "few.csv", *OUTCOME, "--count", "count", "--json")
    assert ran.json["multivariate"] == {}
    assert "no term differs between the cases" in (tmp_path / ran.json["report"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--time", "months", "--event", "died", "--count", "count"), "--time-unit"),
        ((*OUTCOME, "--count", "count", "--covariates", "count"), "named twice"),
        ((*OUTCOME, "--count", "count", "--at-years", "0"), "at_years"),
        ((*OUTCOME, "--count", "count", "--clinical", "none.xlsx"), "none.xlsx: it cannot be read"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, message):
    ran = cli("survival", "cohort.csv", *arguments)
    assert (ran.status > 0, ran.err.count("\n")) == (True, 1)
    assert message in ran.err
